mod callers;
mod damage;
mod lifting;
mod mutation;
mod rehearsal;
mod rules;
