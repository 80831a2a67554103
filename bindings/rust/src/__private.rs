//! What the generated functions call. Nothing here is for use outside them.

pub mod shadows;

use core::mem::{discriminant, needs_drop, zeroed};

// These are defined nowhere: cotan replaces them at the link. A plain linker prints their names.
extern "C" {
    /// Gives a pointer to call in place of `f`. `row` holds the seed of a float result. The caller
    /// does not read what is stored through the first `unneeded` arguments.
    #[link_name = "__cotan_rust_reverse__build_with_cotan_cargo"]
    pub fn reverse(f: *const (), width: usize, row: *mut (), unneeded: usize) -> *const ();
    /// The same, where `row` gets the tangents.
    #[link_name = "__cotan_rust_forward__build_with_cotan_cargo"]
    pub fn forward(f: *const (), width: usize, row: *mut (), unneeded: usize) -> *const ();
    /// Gives a pointer to call with the shadows of the request's first arguments.
    #[link_name = "__cotan_rust_shadows__build_with_cotan_cargo"]
    pub fn shadows(request: *const (), lane: usize) -> *const ();
    fn __cotan_stop_f32(x: f32) -> f32;
    fn __cotan_stop_f64(x: f64) -> f64;
}

pub trait Float {
    #[must_use]
    fn stopped(self) -> Self;
}

impl Float for f32 {
    #[inline]
    fn stopped(self) -> Self {
        unsafe { __cotan_stop_f32(self) }
    }
}

impl Float for f64 {
    #[inline]
    fn stopped(self) -> Self {
        unsafe { __cotan_stop_f64(self) }
    }
}

/// Whether some bits are no valid `T`, as with an enum, a `bool` or a reference at any depth.
const fn has_niche<T>() -> bool {
    size_of::<Option<T>>() == size_of::<T>()
}

/// The start of an adjoint or a tangent.
///
/// # Safety
///
/// `T` must consist of numbers.
#[inline(always)]
#[must_use]
pub unsafe fn zero<T>() -> T {
    const {
        assert!(
            !needs_drop::<T>() && !has_niche::<T>(),
            "an Active value or a Dual result must consist of numbers, with no enum, bool, \
             reference or Vec; pass others by reference, with a shadow"
        );
    }
    unsafe { zeroed() }
}

/// The start of the adjoint of `value`. An enum that has used up its niche, as `Option<&f64>` has,
/// shows only here.
///
/// # Safety
///
/// As for [`zero`].
#[inline(always)]
#[must_use]
pub unsafe fn zero_like<T>(value: &T, name: &str) -> T {
    let start = unsafe { zero() };
    assert!(
        discriminant(value) == discriminant(&start),
        "`{name}` is an enum, and cannot be Active; pass it by reference, with a shadow"
    );
    start
}
