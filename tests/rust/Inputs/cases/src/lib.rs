#![cfg(test)]

mod ordinary;
mod shadows;
mod signatures;
