mod damage;
mod lifting;
mod mutation;
mod rules;
