//! Each activity and each form of function, against closed forms.

use cotan::{autodiff_forward, autodiff_reverse};
use std::ops::Mul;

#[autodiff_reverse(both, Active, Active, Active)]
#[autodiff_reverse(only_first, Active, Const, ActiveOnly)]
#[autodiff_forward(along, Dual, Dual, Dual)]
#[autodiff_forward(along_three, 3, Dual, Const, Dual)]
#[autodiff_forward(only_two, 2, Const, Dual, DualOnly)]
fn product(x: f64, y: f64) -> f64 {
    x * x * y
}

#[test]
fn scalars() {
    assert_eq!(both(3.0, 2.0, 10.0), (18.0, 120.0, 90.0));
    assert_eq!(only_first(3.0, 2.0, 1.0), 12.0);
    assert_eq!(along(3.0, 1.0, 2.0, -1.0), (18.0, 3.0));
}

#[test]
fn widths() {
    assert_eq!(along_three(3.0, 1.0, 0.0, 2.0, 2.0), [18.0, 12.0, 0.0, 24.0]);
    assert_eq!(only_two(3.0, 2.0, 1.0, -1.0), [9.0, -9.0]);
    let (mut first, mut second) = ([0.0; 2], [0.0; 2]);
    let (mut y, mut a, mut b) = ([0.0; 2], [1.0, 0.0], [0.0, 1.0]);
    two_rows(&[2.0, 3.0], &mut first, &mut second, &mut y, &mut a, &mut b);
    assert_eq!((first, second), ([3.0, 2.0], [0.0, 6.0]));
}

#[autodiff_reverse(pull, Duplicated, Duplicated)]
#[autodiff_reverse(pull_only, Duplicated, DuplicatedOnly)]
#[autodiff_reverse(two_rows, 2, Duplicated, Duplicated)]
#[autodiff_forward(push, Dual, Dual)]
fn outputs(x: &[f32], y: &mut [f32]) {
    y[0] = x[0] * x[1];
    y[1] = x[1] * x[1];
}

#[test]
fn slices() {
    let (x, mut dx, mut y, mut dy) = ([2.0, 3.0], [100.0, 0.0], [0.0; 2], [1.0, 10.0]);
    pull(&x, &mut dx, &mut y, &mut dy);
    assert_eq!((dx, y, dy), ([103.0, 62.0], [6.0, 9.0], [0.0; 2]));
    unsafe { pull_only(&x, &mut dx, &mut y, &mut [1.0, 0.0]) };
    assert_eq!(dx, [106.0, 64.0]);
    push(&x, &[1.0, 1.0], &mut y, &mut dy);
    assert_eq!(dy, [5.0, 6.0]);
}

#[test]
#[should_panic(expected = "the shadow of `x` is too short: it has 1 elements, and needs 2")]
fn short_shadow() {
    pull(&[2.0, 3.0], &mut [0.0], &mut [0.0; 2], &mut [0.0; 2]);
}

#[test]
fn bounds_checks_unwind() {
    let short = || pull(&[2.0], &mut [0.0], &mut [0.0; 2], &mut [1.0; 2]);
    let message = std::panic::catch_unwind(short).unwrap_err();
    assert!(message.downcast_ref::<String>().unwrap().contains("index out of bounds"));
    slices();
}

#[autodiff_reverse(d_trace, Duplicated, Active)]
fn trace(rows: &[Vec<f64>]) -> f64 {
    rows.iter().enumerate().map(|(i, row)| row[i].powi(2)).sum()
}

#[test]
fn nested_vectors() {
    let mut shadow = vec![vec![0.0; 2]; 2];
    assert_eq!(d_trace(&[vec![1.0, 2.0], vec![3.0, 4.0]], &mut shadow, 1.0), 17.0);
    assert_eq!(shadow, [[2.0, 0.0], [0.0, 8.0]]);
}

#[test]
#[should_panic(expected = "the shadow of `rows` is too short")]
fn short_inner_shadow() {
    d_trace(&[vec![1.0]], &mut [vec![]], 1.0);
}

#[autodiff_forward(d_powers, Dual, Dual)]
fn powers(x: f64, out: &mut Vec<f64>) {
    for n in 1..=6 {
        out.push(x.powi(n));
    }
}

#[test]
fn growing_output() {
    let (mut out, mut tangents) = (Vec::with_capacity(2), Vec::new());
    d_powers(2.0, 1.0, &mut out, &mut tangents);
    assert_eq!(out, [2.0, 4.0, 8.0, 16.0, 32.0, 64.0]);
    assert_eq!(tangents, [1.0, 4.0, 12.0, 32.0, 80.0, 192.0]);
}

#[autodiff_reverse(d_cube, Active, Active)]
fn cube<T>(x: T) -> T
where
    T: Mul<Output = T> + Copy,
{
    x * x * x
}

#[autodiff_forward(d_apply, Const, Dual, Dual)]
fn apply<const N: usize>(f: impl Fn(f64) -> f64, x: [f64; N]) -> [f64; N] {
    x.map(f)
}

#[test]
fn generics() {
    assert_eq!(d_cube(2.0_f32, 1.0), (8.0, 12.0));
    assert_eq!(d_cube(3.0_f64, 2.0), (27.0, 54.0));
    let k = 3.0;
    assert_eq!(d_apply(|v| k * v * v, [1.0, 2.0], [1.0, 0.5]), ([3.0, 12.0], [6.0, 6.0]));
}

#[derive(Debug, PartialEq)]
struct Model {
    count: u32,
    gain: f32,
    weights: Vec<f64>,
}

impl Model {
    #[autodiff_reverse(d_loss, Duplicated, Const, Active)]
    fn loss(&self, (a, b): (f64, f64)) -> f64 {
        f64::from(self.gain) * f64::from(self.count) * (self.weights[0] * a + self.weights[1] * b)
    }

    #[autodiff_reverse(d_product, Active, Const, ActiveOnly)]
    fn product(x: f64, y: f64) -> f64 {
        x * y
    }
}

#[test]
fn methods() {
    let model = Model { count: 2, gain: 0.5, weights: vec![1.0, 2.0] };
    let mut shadow = Model { count: 0, gain: 0.0, weights: vec![0.0; 2] };
    assert_eq!(model.d_loss(&mut shadow, (3.0, 4.0), 1.0), 11.0);
    assert_eq!(shadow, Model { count: 0, gain: 22.0, weights: vec![3.0, 4.0] });
    assert_eq!(Model::d_product(3.0, 2.0, 1.0), 2.0);
}

#[autodiff_forward(curvature, Dual, DualOnly)]
fn slope(x: f64) -> f64 {
    only_first(x, x, 1.0)
}

#[test]
fn second_order() {
    assert_eq!(curvature(3.0, 1.0), 12.0);
}

#[autodiff_reverse(d_frozen, Active, Active)]
fn frozen(x: f64) -> f64 {
    x * cotan::stop_gradient(x)
}

#[test]
fn stopped_gradients() {
    assert_eq!(d_frozen(3.0, 1.0), (9.0, 3.0));
}
