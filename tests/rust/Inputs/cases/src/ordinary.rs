//! Ordinary Rust, in both modes, against finite differences.

use cotan::{autodiff_forward, autodiff_reverse};
use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

const AT: [f64; 6] = [0.7, -1.3, 0.4, 1.9, -0.6, 1.1];
const DIRECTION: [f64; 6] = [0.3, 1.0, -0.8, 0.5, 0.9, -0.2];

fn compare(f: fn(&[f64]) -> f64, value: f64, gradient: &[f64], tangent: f64) {
    let slope = |i: usize| {
        let moved = |step: f64| {
            let mut x = AT;
            x[i] += step * 1e-4;
            f(&x)
        };
        (8.0 * (moved(1.0) - moved(-1.0)) - moved(2.0) + moved(-2.0)) / 12e-4
    };
    let close = |a: f64, b: f64| (a - b).abs() <= 1e-8 * b.abs().max(1.0);
    let slopes: Vec<f64> = (0..AT.len()).map(slope).collect();
    assert!(close(value, f(&AT)) && slopes.iter().any(|s| s.abs() > 1e-3));
    assert!(gradient.iter().zip(&slopes).all(|(a, b)| close(*a, *b)), "{gradient:?} {slopes:?}");
    assert!(close(tangent, slopes.iter().zip(DIRECTION).map(|(s, d)| s * d).sum()));
}

macro_rules! case {
    ($name:ident, |$x:ident| $body:expr) => {
        #[test]
        fn $name() {
            #[autodiff_reverse(reverse, Duplicated, Active)]
            #[autodiff_forward(forward, Dual, DualOnly)]
            fn f($x: &[f64]) -> f64 {
                $body
            }
            let mut gradient = [0.0; 6];
            let value = reverse(&AT, &mut gradient, 1.0);
            compare(f, value, &gradient, forward(&AT, &DIRECTION));
        }
    };
}

case!(math, |x| {
    x[0].sin() * x[1].exp()
        + x[2].sqrt().ln()
        + x[3].powf(x[5])
        + x[4].atan2(x[0]).tanh()
        + x[1].abs().max(x[2]).mul_add(x[3], x[4].recip())
        + x[0].hypot(x[1]).clamp(0.0, 5.0) * x[4].signum()
        + x[3].rem_euclid(x[0]) * x[5].cbrt().asinh()
});

case!(iterators, |x| {
    let steps = x.windows(2).map(|w| w[1] - w[0]).filter(|d| *d > 0.0).product::<f64>();
    let running = x.iter().rev().scan(1.0, |state, v| {
        *state *= v;
        Some(*state)
    });
    let pairs = x.chunks_exact(2).zip(running.skip(1).step_by(2));
    steps + pairs.fold(0.0, |sum, (pair, r)| sum + pair[0] * pair[1] * r)
});

case!(vectors, |x| {
    let mut grown = Vec::new();
    for (i, v) in x.iter().cycle().take(20).enumerate() {
        grown.push(v * i as f64);
    }
    grown.extend_from_slice(x);
    grown.retain(|v| *v < 9.0);
    grown.insert(1, x[0] * x[1]);
    grown.swap(0, 5);
    let mut rows = vec![vec![0.0; 2]; 2];
    rows[1] = grown.clone().into_iter().map(f64::sin).collect();
    rows[1].iter().zip(grown.drain(2..)).map(|(a, b)| a * b).sum::<f64>() + rows[0][1]
});

case!(sorting, |x| {
    let mut sorted = x.to_vec();
    sorted.sort_by(f64::total_cmp);
    let largest = x.iter().copied().max_by(|a, b| a.partial_cmp(b).unwrap());
    sorted[0] * sorted[2] + largest.unwrap().powi(2)
});

case!(boxed_closures, |x| {
    let (a, b) = (x[0], x[1]);
    let stages: Vec<Box<dyn Fn(f64) -> f64>> =
        vec![Box::new(move |v| a * v + b), Box::new(f64::sin), Box::new(|v| v * x[3])];
    stages.iter().fold(x[2], |v, stage| stage(v))
});

enum Expression {
    Number(f64),
    Power(Box<Expression>, i32),
    Product(Box<Expression>, Box<Expression>),
}

fn evaluate(expression: &Expression) -> Result<f64, String> {
    match expression {
        Expression::Number(v) if v.is_nan() => Err(format!("{v} is no number")),
        Expression::Number(v) => Ok(*v),
        Expression::Power(base, n) => Ok(evaluate(base)?.powi(*n)),
        Expression::Product(a, b) => Ok(evaluate(a)? * evaluate(b)?),
    }
}

case!(enums, |x| {
    let roots: Vec<Option<f64>> = x.iter().map(|v| (*v > 0.0).then(|| v.sqrt())).collect();
    let tree = roots.iter().flatten().fold(Expression::Number(x[1]), |tree, v| {
        Expression::Product(Box::new(tree), Box::new(Expression::Number(*v)))
    });
    evaluate(&Expression::Power(Box::new(tree), 2)).expect("a number")
});

case!(hash_maps, |x| {
    let mut bins: HashMap<usize, f64> = HashMap::new();
    for i in 0..24 {
        *bins.entry(i % 9).or_insert(1.0) *= x[i % 6];
    }
    bins.remove(&2);
    bins[&1] * bins.values().sum::<f64>()
});

case!(other_collections, |x| {
    let mut queue: VecDeque<f64> = x.iter().map(|v| v * v).collect();
    let shared = Rc::new(RefCell::new(0.0));
    while let Some(v) = queue.pop_front() {
        *Rc::clone(&shared).borrow_mut() += v * queue.back().unwrap_or(&2.0);
    }
    shared.take()
});

#[cfg(feature = "slow")]
case!(ordered_maps, |x| {
    let ordered: std::collections::BTreeMap<usize, f64> =
        x.iter().enumerate().map(|(i, v)| (7 - i, v * v)).collect();
    ordered.into_values().fold(0.0, |sum, v| 0.5 * sum + v)
});

case!(printing, |x| {
    let y = x[0] * x[1];
    println!("{y:.3} {x:?}");
    assert!(y < 0.0, "{y} is not negative");
    y * format!("{y:.1}").len() as f64
});
