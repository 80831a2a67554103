//! What the generated functions call. Nothing here is for use outside them.

use alloc::{boxed::Box, vec::Vec};
use core::mem::{needs_drop, size_of_val, zeroed};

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
            !needs_drop::<T>(),
            "an Active value or a Dual result must consist of numbers; pass others by reference"
        );
    }
    unsafe { zeroed() }
}

#[cold]
#[track_caller]
fn too_short(name: &str, needed: usize, given: usize) -> ! {
    panic!("the shadow of `{name}` is too short: it has {given} elements, and needs {needed}");
}

/// A type whose lengths can be compared, at every depth.
pub trait Lengths {
    /// The first length that `shadow` falls short of, and its own.
    fn shortfall(&self, _shadow: &Self) -> Option<(usize, usize)> {
        None
    }
}

impl Lengths for f32 {}
impl Lengths for f64 {}

fn compare(needed: usize, given: usize) -> Option<(usize, usize)> {
    (given < needed).then_some((needed, given))
}

impl<T: Lengths> Lengths for [T] {
    fn shortfall(&self, shadow: &Self) -> Option<(usize, usize)> {
        let outer = compare(self.len(), shadow.len());
        if !needs_drop::<T>() && size_of::<T>() <= size_of::<f64>() {
            return outer;
        }
        outer.or_else(|| self.iter().zip(shadow).find_map(|(a, b)| a.shortfall(b)))
    }
}

impl<T: Lengths, const N: usize> Lengths for [T; N] {
    fn shortfall(&self, shadow: &Self) -> Option<(usize, usize)> {
        self[..].shortfall(shadow)
    }
}

impl<T: Lengths> Lengths for Vec<T> {
    fn shortfall(&self, shadow: &Self) -> Option<(usize, usize)> {
        self[..].shortfall(shadow)
    }
}

macro_rules! lengths_of_target {
    ($($pointer:ty),*) => {$(
        impl<T: Lengths + ?Sized> Lengths for $pointer {
            fn shortfall(&self, shadow: &Self) -> Option<(usize, usize)> {
                (**self).shortfall(shadow)
            }
        }
    )*};
}
lengths_of_target!(&T, &mut T, Box<T>);

/// A value and its shadow. `(&&&Pair(..)).check(..)` finds the most thorough check that applies,
/// since a method that needs fewer dereferences wins.
pub struct Pair<'a, T: ?Sized>(pub &'a T, pub &'a T);

macro_rules! check {
    ($name:ident, [$($generics:tt)*] $target:ty, |$pair:ident| $shortfall:expr) => {
        pub trait $name {
            #[track_caller]
            fn check(&self, name: &str);
        }
        impl<$($generics)*> $name for $target {
            #[inline]
            fn check(&self, name: &str) {
                let $pair = self;
                if let Some((needed, given)) = $shortfall {
                    too_short(name, needed, given);
                }
            }
        }
    };
}
check!(CheckAll, [T: Lengths + ?Sized] &&Pair<'_, T>, |p| p.0.shortfall(p.1));
check!(CheckSlice, [T] &Pair<'_, [T]>, |p| compare(p.0.len(), p.1.len()));
check!(CheckVec, [T] &Pair<'_, Vec<T>>, |p| compare(p.0.len(), p.1.len()));
check!(CheckBytes, [T: ?Sized] Pair<'_, T>, |p| compare(size_of_val(p.0), size_of_val(p.1)));

/// A function may push into the spare capacity of a `Vec`, and its shadow must have that room too.
pub struct Growing<'a, T: ?Sized>(pub &'a T, pub &'a mut T);

pub trait MatchCapacity {
    fn match_capacity(self);
}
impl<T> MatchCapacity for Growing<'_, Vec<T>> {
    fn match_capacity(self) {
        let length = self.1.len();
        self.1.reserve_exact(self.0.capacity().saturating_sub(length));
        self.1.shrink_to(self.0.capacity());
        let spare = self.1.spare_capacity_mut();
        unsafe { spare.as_mut_ptr().write_bytes(0, spare.len()) };
    }
}

pub trait HasNoCapacity: Sized {
    fn match_capacity(self) {}
}
impl<T: ?Sized> HasNoCapacity for &Growing<'_, T> {}
