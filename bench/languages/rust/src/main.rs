//! The mixture workload: the log-likelihood of a Gaussian mixture with full covariances.
//! It has the data of bench/workloads/mixture.c, and prints what that does.

use cotan::autodiff_reverse;
use std::hint::black_box;
use std::time::Instant;

struct Problem {
    dim: usize,
    points: Vec<f64>,
}

/// A component is a log weight, a mean, and the packed rows of a triangular precision factor.
fn stride(dim: usize) -> usize {
    1 + dim + dim * (dim + 1) / 2
}

fn log_sum_exp(v: &[f64]) -> f64 {
    let top = v.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    top + v.iter().map(|s| (s - top).exp()).sum::<f64>().ln()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[autodiff_reverse(gradient, Const, Duplicated, ActiveOnly)]
fn objective(problem: &Problem, parameters: &[f64]) -> f64 {
    let dim = problem.dim;
    let mut centred = vec![0.0; dim];
    let mut scores = vec![0.0; parameters.len() / stride(dim)];
    let mut total = 0.0;
    for point in problem.points.chunks_exact(dim) {
        for (score, own) in scores.iter_mut().zip(parameters.chunks_exact(stride(dim))) {
            let (mean, factor) = own[1..].split_at(dim);
            for ((c, p), m) in centred.iter_mut().zip(point).zip(mean) {
                *c = p - m;
            }
            *score = own[0];
            for i in 0..dim {
                let row = &factor[i * (i + 1) / 2..][..=i];
                let z = (1.0 + row[i] * row[i]) * centred[i] + dot(&row[..i], &centred);
                *score -= 0.5 * z * z;
            }
        }
        total += log_sum_exp(&scores);
    }
    total / (problem.points.len() / dim) as f64
}

fn uniform(state: &mut u64, count: usize, limit: f64) -> Vec<f64> {
    let next = |_| {
        *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        limit * (2.0 * (*state >> 11) as f64 / (1_u64 << 53) as f64 - 1.0)
    };
    (0..count).map(next).collect()
}

fn main() {
    let scale = std::env::args().nth(1).map_or(1, |text| text.parse().expect("a scale"));
    let (dim, mut state) = (black_box(32), 1);
    let problem = Problem { dim, points: uniform(&mut state, 2000 * scale * dim, 1.0) };
    let x = uniform(&mut state, 16 * stride(dim), 0.2);
    let mut dx = vec![0.0; x.len()];
    let run = |_| {
        let start = Instant::now();
        dx.fill(0.0);
        gradient(&problem, &x, &mut dx, 1.0);
        start.elapsed().as_secs_f64()
    };
    let seconds = (0..20).map(run).fold(f64::INFINITY, f64::min);

    let direction = uniform(&mut state, x.len(), 1.0);
    let along = |step: f64| {
        let moved: Vec<f64> = x.iter().zip(&direction).map(|(x, d)| x + step * d).collect();
        objective(&problem, &moved)
    };
    let slope = (along(1e-6) - along(-1e-6)) / 2e-6;
    let error = (slope - dot(&dx, &direction)).abs() / dot(&dx, &dx).sqrt();
    println!("seconds={seconds:.6} error={error:.1e}");
    assert!(error < 1e-4);
}
