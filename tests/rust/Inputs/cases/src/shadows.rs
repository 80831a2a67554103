//! Shadows that do not fit their values: each is made to fit, or panics.

use cotan::{autodiff_forward, autodiff_reverse};
use std::panic::{UnwindSafe, catch_unwind};

fn panics<T>(words: &str, call: impl FnOnce() -> T + UnwindSafe) {
    let message = catch_unwind(call).err().expect("a panic").downcast::<String>().unwrap();
    assert!(message.contains(words), "{message}");
}

#[derive(Clone)]
struct Log(Vec<f64>);

#[autodiff_reverse(d_record, Duplicated, Duplicated, Active, Active)]
fn record(log: &mut Log, rows: &mut [Vec<f64>], k: f64) -> f64 {
    log.0.push(k * k);
    rows[0].push(k);
    log.0[0] * rows[0][0]
}

#[autodiff_forward(d_consume, Dual, Dual, Dual)]
fn consume(mut x: Vec<f64>, k: f64) -> f64 {
    x.push(k * k);
    x[0]
}

#[test]
fn spare_capacity() {
    let (mut log, mut rows) = (Log(Vec::with_capacity(4)), [Vec::with_capacity(4)]);
    let (mut d_log, mut d_rows) = (log.clone(), rows.clone());
    assert_eq!(d_record(&mut log, &mut d_log, &mut rows, &mut d_rows, 3.0, 1.0), (27.0, 27.0));
    assert_eq!((log.0, rows), (vec![9.0], [vec![3.0]]));
    assert_eq!(d_consume(Vec::with_capacity(4), Vec::new(), 3.0, 1.0), (9.0, 6.0));
}

struct Unique(Vec<f64>);

#[autodiff_forward(d_append, Dual, Dual)]
fn append(log: &mut Unique, k: f64) {
    log.0.push(k);
}

#[test]
fn mutable_without_clone() {
    let (mut log, mut d_log) = (Unique(vec![1.0]), Unique(vec![0.5]));
    d_append(&mut log, &mut d_log, 3.0, 2.0);
    assert_eq!((log.0, d_log.0), (vec![1.0, 3.0], vec![0.5, 2.0]));
}

struct Point(f64);
type Grid = Vec<Vec<Point>>;

#[autodiff_reverse(d_nested, Duplicated, Duplicated, Duplicated, Duplicated, Active)]
fn nested<T>(a: &Grid, b: &[Vec<T>], c: &(f64, [Vec<Point>; 1]), d: &[&Vec<f64>]) -> f64 {
    a[1][0].0 * b.len() as f64 * c.1[0][0].0 * d[1][0]
}

#[test]
fn inner_lengths() {
    let call = |[a, b, c, d]: [usize; 4]| {
        let points = |n, x| (0..n).map(|_| Point(x)).collect::<Vec<_>>();
        let mut da = vec![vec![], points(a, 0.0)];
        d_nested(
            &vec![vec![], points(1, 2.0)],
            &mut da,
            &[points(1, 0.0)],
            &mut [points(b, 0.0)],
            &(0.0, [points(1, 3.0)]),
            &mut (0.0, [points(c, 0.0)]),
            &[&vec![], &vec![5.0]],
            &mut [&vec![], &vec![0.0; d]],
            1.0,
        );
        da[1][0].0
    };
    assert_eq!(call([1; 4]), 15.0);
    panics("`a` is too short", || call([0, 1, 1, 1]));
    panics("`b` is too short", || call([1, 0, 1, 1]));
    panics("`c` is too short", || call([1, 1, 0, 1]));
    panics("`d` is too short", || call([1, 1, 1, 0]));
}

#[autodiff_reverse(d_optional, Duplicated, Duplicated, Active, Active)]
fn optional(x: &Option<f64>, y: &Result<f64, f32>, z: Option<&'static f64>) -> f64 {
    x.unwrap_or(0.0) * y.unwrap_or(0.0) + f64::from(z.is_some())
}

#[test]
fn variants() {
    let call = |mut dx, mut dy, z| {
        d_optional(&Some(3.0), &mut dx, &Ok(2.0), &mut dy, z, 1.0);
        (dx, dy)
    };
    assert_eq!(call(Some(0.0), Ok(0.0), None), (Some(2.0), Ok(3.0)));
    panics("`x` holds another variant", || call(None, Ok(0.0), None));
    panics("`y` holds another variant", || call(Some(0.0), Err(0.0), None));
    panics("`z` is an enum", || call(Some(0.0), Ok(0.0), Some(&1.0)));
}
