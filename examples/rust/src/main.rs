//! The shape of a hanging chain of springs, found by descending the gradient of its energy.
//!
//!     cotan cargo run --release

use cotan::autodiff_reverse;
use std::iter::once;

type Point = [f64; 2];

struct Chain {
    ends: [Point; 2],
    rest_length: f64,
    stiffness: f64,
    weight: f64,
}

#[autodiff_reverse(gradient, Const, Duplicated, Active)]
fn energy(chain: &Chain, joints: &[Point]) -> f64 {
    let starts = once(&chain.ends[0]).chain(joints);
    let ends = joints.iter().chain(once(&chain.ends[1]));
    let stretch = |(a, b): (&Point, &Point)| (a[0] - b[0]).hypot(a[1] - b[1]) - chain.rest_length;
    let squares: f64 = starts.zip(ends).map(stretch).map(|s| s * s).sum();
    0.5 * chain.stiffness * squares + chain.weight * joints.iter().map(|p| p[1]).sum::<f64>()
}

fn main() {
    let ends = [[0.0, 0.0], [1.0, 0.0]];
    let chain = Chain { ends, rest_length: 0.15, stiffness: 100.0, weight: 0.1 };
    let mut joints: Vec<Point> = (1..8).map(|i| [f64::from(i) / 8.0, -0.2]).collect();
    let mut slopes = vec![[0.0; 2]; joints.len()];
    let mut lowest = 0.0;
    for _ in 0..20_000 {
        slopes.fill([0.0; 2]);
        lowest = gradient(&chain, &joints, &mut slopes, 1.0);
        for (x, slope) in joints.as_flattened_mut().iter_mut().zip(slopes.as_flattened()) {
            *x -= 0.4 / chain.stiffness * slope;
        }
    }
    // At rest, each end holds half of the chain's weight.
    let [x, y] = joints[0];
    let lift = chain.stiffness * (x.hypot(y) - chain.rest_length) * -y / x.hypot(y);
    println!("the energy is {lowest:.6}, and the middle sags by {:.6}", -joints[3][1]);
    println!("one end holds {:.6} of the weight", lift / (chain.weight * joints.len() as f64));
}
