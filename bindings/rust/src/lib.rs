//! Derivatives of Rust functions, on the stable compiler. Build with `cotan cargo`.
//!
//! ```
//! use cotan::autodiff_reverse;
//!
//! #[autodiff_reverse(d_energy, Duplicated, Active, Active)]
//! fn energy(x: &[f64], k: f64) -> f64 {
//!     k * x.iter().map(|v| v * v).sum::<f64>()
//! }
//!
//! let mut dx = [0.0; 2];
//! let (value, dk) = d_energy(&[1.0, 2.0], &mut dx, 0.5, 1.0);
//! assert_eq!((value, dk, dx), (2.5, 5.0, [1.0, 2.0]));
//! ```
//!
//! The attributes take the activities of the nightly `std::autodiff`, and make the same signatures.
#![no_std]

extern crate alloc;

pub use cotan_macros::{autodiff_forward, autodiff_reverse};

/// The value of `x`, an `f32` or an `f64`, with a derivative of zero.
#[inline]
#[must_use]
pub fn stop_gradient<T: __private::Float>(x: T) -> T {
    x.stopped()
}

#[doc(hidden)]
pub mod __private;
