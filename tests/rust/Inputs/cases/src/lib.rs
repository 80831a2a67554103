#![cfg(test)]

mod ordinary;
mod signatures;
