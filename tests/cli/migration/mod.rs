//! These tests cover what existing projects already have:
//! JSON case files, editors' server lists, `.env` files and credentials.

mod case_files;
mod clients;
mod credentials;
mod server_lists;
