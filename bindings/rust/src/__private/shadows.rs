//! Checks a shadow against its value, and gives the two the same room to grow.
//!
//! Stable Rust cannot ask whether a type is a container, but method lookup can: in
//! `(&&&&pair.part::<I>()).fit(..)` the trait that needs the fewest dereferences wins. So the macro
//! writes one such call for each level of a type, and the closure in it holds the next level. Each
//! returns whether the type has anything to fit, so that a slice of numbers is not walked.

use super::has_niche;
use alloc::{boxed::Box, vec::Vec};
use core::mem::{discriminant, needs_drop, size_of_val};

/// A value and its shadow, of which part `I` is wanted: 0 for the contents, or a field from 1.
pub struct Pair<T: ?Sized, const I: usize = 0> {
    value: *mut T,
    shadow: *mut T,
    /// Whether the function may change the value. Neither is written here otherwise.
    is_mutable: bool,
    name: &'static str,
}

/// # Safety
///
/// Both must be valid while the pair is used, and writable if `is_mutable`.
pub unsafe fn pair<T: ?Sized>(
    value: *const T,
    shadow: *const T,
    is_mutable: bool,
    name: &'static str,
) -> Pair<T> {
    Pair { value: value.cast_mut(), shadow: shadow.cast_mut(), is_mutable, name }
}

impl<T: ?Sized, const I: usize> Pair<T, I> {
    #[must_use]
    pub fn part<const J: usize>(&self) -> Pair<T, J> {
        Pair {
            value: self.value,
            shadow: self.shadow,
            is_mutable: self.is_mutable,
            name: self.name,
        }
    }

    fn shared(&self) -> (&T, &T) {
        unsafe { (&*self.value, &*self.shadow) }
    }

    /// The pair of one place inside each, which is reached mutably if this one is.
    fn inner<U: ?Sized>(&self, read: fn(&T) -> &U, write: fn(&mut T) -> &mut U) -> Pair<U> {
        let place = |whole: *mut T| unsafe {
            if self.is_mutable {
                core::ptr::from_mut(write(&mut *whole)).cast_const()
            } else {
                core::ptr::from_ref(read(&*whole))
            }
        };
        unsafe { pair(place(self.value), place(self.shadow), self.is_mutable, self.name) }
    }

    fn check_length(&self, needed: usize, given: usize) {
        assert!(
            given >= needed,
            "the shadow of `{}` is too short: it has {given} elements, and needs {needed}",
            self.name
        );
    }
}

impl<T, const I: usize> Pair<T, I> {
    fn check_variant(&self) {
        let (value, shadow) = self.shared();
        assert!(
            discriminant(value) == discriminant(shadow),
            "the shadow of `{}` holds another variant of an enum than its value",
            self.name
        );
    }

    /// Whether the function might push to a `Vec` that cannot be seen from here.
    fn may_grow(&self) -> bool {
        self.is_mutable && needs_drop::<T>()
    }
}

/// A type whose part `I` can be reached.
pub trait Container<const I: usize> {
    type Item: ?Sized;
    fn open(pair: &Pair<Self, I>, fit: impl Fn(Pair<Self::Item>) -> bool) -> bool;
}

impl<T> Container<0> for [T] {
    type Item = T;
    fn open(p: &Pair<Self>, fit: impl Fn(Pair<T>) -> bool) -> bool {
        p.check_length(p.value.len(), p.shadow.len());
        let (value, shadow) = (p.value.cast::<T>(), p.shadow.cast::<T>());
        let item = |i| unsafe { pair(value.add(i), shadow.add(i), p.is_mutable, p.name) };
        let mut i = 0;
        while i < p.value.len() && fit(item(i)) {
            i += 1;
        }
        true
    }
}

impl<T, const N: usize> Container<0> for [T; N] {
    type Item = T;
    fn open(p: &Pair<Self>, fit: impl Fn(Pair<T>) -> bool) -> bool {
        <[T]>::open(&p.inner(Self::as_slice, Self::as_mut_slice), fit)
    }
}

impl<T> Container<0> for Vec<T> {
    type Item = T;
    fn open(p: &Pair<Self>, fit: impl Fn(Pair<T>) -> bool) -> bool {
        if p.is_mutable {
            let (capacity, shadow) = unsafe { ((*p.value).capacity(), &mut *p.shadow) };
            shadow.reserve_exact(capacity.saturating_sub(shadow.len()));
            shadow.shrink_to(capacity);
            let spare = shadow.spare_capacity_mut();
            unsafe { spare.as_mut_ptr().write_bytes(0, spare.len()) };
        }
        <[T]>::open(&p.inner(Self::as_slice, Self::as_mut_slice), fit)
    }
}

impl<T> Container<0> for Option<T> {
    type Item = T;
    fn open(p: &Pair<Self>, fit: impl Fn(Pair<T>) -> bool) -> bool {
        if p.shared().0.is_some() {
            p.check_variant();
            fit(p.inner(|o| o.as_ref().unwrap(), |o| o.as_mut().unwrap()));
        }
        true
    }
}

impl<T: ?Sized> Container<0> for &T {
    type Item = T;
    fn open(p: &Pair<Self>, fit: impl Fn(Pair<T>) -> bool) -> bool {
        fit(unsafe { pair(*p.value, *p.shadow, false, p.name) })
    }
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T: ?Sized> Container<0> for $pointer {
            type Item = T;
            fn open(p: &Pair<Self>, fit: impl Fn(Pair<T>) -> bool) -> bool {
                fit(p.inner(|t| &**t, |t| &mut **t))
            }
        }
    )*};
}
pointers!(&mut T, Box<T>);

macro_rules! tuples {
    (@field [$($all:ident)*] $item:ident $i:tt) => {
        impl<$($all),*> Container<{ $i + 1 }> for ($($all,)*) {
            type Item = $item;
            fn open(p: &Pair<Self, { $i + 1 }>, fit: impl Fn(Pair<$item>) -> bool) -> bool {
                fit(p.inner(|t| &t.$i, |t| &mut t.$i))
            }
        }
    };
    (@fields $all:tt $($item:ident $i:tt)*) => { $(tuples!(@field $all $item $i);)* };
    ($([$($item:ident $i:tt)*])*) => { $(tuples!(@fields [$($item)*] $($item $i)*);)* };
}
tuples! {
    [A 0] [A 0 B 1] [A 0 B 1 C 2] [A 0 B 1 C 2 D 3] [A 0 B 1 C 2 D 3 E 4] [A 0 B 1 C 2 D 3 E 4 F 5]
    [A 0 B 1 C 2 D 3 E 4 F 5 G 6] [A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7]
}

pub trait FitContainer<U: ?Sized> {
    fn fit(&self, inner: impl Fn(Pair<U>) -> bool) -> bool;
}
impl<T: Container<I> + ?Sized, const I: usize> FitContainer<T::Item> for &&&Pair<T, I> {
    fn fit(&self, inner: impl Fn(Pair<T::Item>) -> bool) -> bool {
        T::open(self, inner)
    }
}

/// The fields are out of sight, but a clone of a `Vec` has no spare capacity.
pub trait FitClone {
    fn fit(&self, _: impl Fn(Pair<()>) -> bool) -> bool;
}
impl<T: Clone, const I: usize> FitClone for &&Pair<T, I> {
    fn fit(&self, _: impl Fn(Pair<()>) -> bool) -> bool {
        self.check_variant();
        if self.may_grow() {
            for side in [self.value, self.shadow] {
                unsafe { *side = (*side).clone() };
            }
        }
        self.may_grow() || has_niche::<T>()
    }
}

pub trait FitSized {
    fn fit(&self, _: impl Fn(Pair<()>) -> bool) -> bool;
}
impl<T, const I: usize> FitSized for &Pair<T, I> {
    fn fit(&self, _: impl Fn(Pair<()>) -> bool) -> bool {
        self.check_variant();
        has_niche::<T>()
    }
}

pub trait FitUnsized {
    fn fit(&self, _: impl Fn(Pair<()>) -> bool) -> bool;
}
impl<T: ?Sized, const I: usize> FitUnsized for Pair<T, I> {
    fn fit(&self, _: impl Fn(Pair<()>) -> bool) -> bool {
        let (value, shadow) = self.shared();
        self.check_length(size_of_val(value), size_of_val(shadow));
        true
    }
}
