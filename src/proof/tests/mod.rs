mod damage;
mod lifting;
mod mutation;
