"""Prints src/math/coefficients.h, the polynomials of cotan's vector math. It needs mpmath.

Each interpolates its function at Chebyshev nodes, which is within a small factor of the best fit.
"""

import mpmath as mp

mp.mp.dps = 60
ERFC_CENTRE = 4


def exp_rest(r):
    return (mp.expm1(r) - r) / r**2


def odd_rest(function, slope=1):
    """P, where function(x) = slope x + x^3 P(x^2)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - slope) / z


def atanh_rest(z):
    return (odd_rest(mp.atanh)(z) - mp.mpf(1) / 3) / z


def cos_rest(z):
    return (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2


def erf_rest(z):
    return mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1


def erfc_rest(t):
    x = ERFC_CENTRE * (1 + t) / (1 - t)
    return ((1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1) / (1 + t)


S2, QUARTER2 = 0.1716**2, 0.7854**2
# name, what it gives, function, interval, terms for f32 and for f64
FITS = [
    ("exp", "e^r = 1 + r + r^2 P(r)", exp_rest, (-0.3466, 0.3467), 6, 11),
    ("log", "2 atanh(s) = 2s + s^3 P(s^2)", odd_rest(lambda s: 2 * mp.atanh(s), 2), (0, S2), 3, 7),
    ("atanh", "atanh(s) = s + s^3/3 + s^5 P(s^2)", atanh_rest, (0, S2), 0, 8),
    ("sin", "sin(r) = r + r^3 P(r^2)", odd_rest(mp.sin), (0, QUARTER2), 3, 6),
    ("cos", "cos(r) = 1 - r^2/2 + r^4 P(r^2)", cos_rest, (0, QUARTER2), 3, 6),
    ("atan", "atan(t) = t + t^3 P(t^2)", odd_rest(mp.atan), (0, 0.25), 6, 13),
    ("erf", "erf(x) = x + x P(x^2)", erf_rest, (0, 1), 7, 13),
    (
        "erfc",
        "(1 + 2x) e^(x^2) erfc(x) = 1 + (1 + t) P(t), t = (x - 4) / (x + 4)",
        erfc_rest,
        (-1, 0.75),
        11,
        23,
    ),
]


def fit(function, interval, terms):
    if not terms:
        return "{0}"
    coefficients = reversed(mp.chebyfit(function, interval, terms))
    return f"{{{terms}, {{{', '.join(float(c).hex() for c in coefficients)}}}}}"


def main():
    print(f"""// coefficients.h: written by scripts/fit_math.py. Each pair is for f32 and for f64.
#ifndef CT_MATH_COEFFICIENTS_H
#define CT_MATH_COEFFICIENTS_H

typedef struct {{
  unsigned count;
  double terms[{max(row[-1] for row in FITS)}];  // the constant one first
}} ct_polynomial;
""")
    for name, meaning, function, interval, *terms in FITS:
        pair = ", ".join(fit(function, interval, count) for count in terms)
        print(f"// {meaning}, on [{interval[0]:.4g}, {interval[1]:.4g}]")
        print(f"static const ct_polynomial {name}_fit[2] = {{{pair}}};\n")
    print("#endif")


if __name__ == "__main__":
    main()
