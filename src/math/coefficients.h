// coefficients.h: written by scripts/fit_math.py. Each pair is for f32 and for f64.
#ifndef CT_MATH_COEFFICIENTS_H
#define CT_MATH_COEFFICIENTS_H

typedef struct {
  unsigned count;
  double terms[23];  // the constant one first
} ct_polynomial;

// e^r = 1 + r + r^2 P(r), on [-0.3466, 0.3467]
static const ct_polynomial exp_fit[2] = {
    {6,
     {0x1.0000000b93672p-1, 0x1.5555555b2b79cp-3, 0x1.5554e8f839ed1p-5, 0x1.1110deff801acp-7,
      0x1.6d4337d06952fp-10, 0x1.a12903798c63fp-13}},
    {11,
     {0x1.0000000000000p-1, 0x1.5555555555557p-3, 0x1.5555555555556p-5, 0x1.11111111100d7p-7,
      0x1.6c16c16c1614fp-10, 0x1.a01a01abea3d7p-13, 0x1.a01a01a77ae89p-16, 0x1.71de022a75ef9p-19,
      0x1.27e4d9b176e45p-22, 0x1.af4df84f831acp-26, 0x1.1f7628950c7cfp-29}}};

// 2 atanh(s) = 2s + s^3 P(s^2), on [0, 0.02945]
static const ct_polynomial log_fit[2] = {
    {3, {0x1.55555b8111fd5p-1, 0x1.997c2b84aad71p-2, 0x1.2ee6ebf749d69p-2}},
    {7,
     {0x1.5555555555558p-1, 0x1.99999999952bfp-2, 0x1.2492492df5266p-2, 0x1.c71c62e0922bcp-3,
      0x1.7462b61242bb4p-3, 0x1.39fe31c77715cp-3, 0x1.2b5a8aca255fdp-3}}};

// atanh(s) = s + s^3/3 + s^5 P(s^2), on [0, 0.02945]
static const ct_polynomial atanh_fit[2] = {
    {0},
    {8,
     {0x1.999999999999ap-3, 0x1.2492492492522p-3, 0x1.c71c71c6ea903p-4, 0x1.745d177aa4f0ep-4,
      0x1.3b1395cbdf152p-4, 0x1.1118c93749c38p-4, 0x1.df7c8211b283cp-5, 0x1.e03154927f8a6p-5}}};

// sin(r) = r + r^3 P(r^2), on [0, 0.6169]
static const ct_polynomial sin_fit[2] = {
    {3, {-0x1.555552a4a22ccp-3, 0x1.110c28a4728f2p-7, -0x1.9ac9ae9d66e75p-13}},
    {6,
     {-0x1.5555555555555p-3, 0x1.1111111110bb2p-7, -0x1.a01a019e83a8fp-13, 0x1.71de3796878b1p-19,
      -0x1.ae600b00160cap-26, 0x1.5e0b190695154p-33}}};

// cos(r) = 1 - r^2/2 + r^4 P(r^2), on [0, 0.6169]
static const ct_polynomial cos_fit[2] = {
    {3, {0x1.5555544177861p-5, -0x1.6c12d2ecd0b60p-10, 0x1.9bd89a7689c00p-16}},
    {6,
     {0x1.5555555555555p-5, -0x1.6c16c16c16967p-10, 0x1.a01a019f4eaf1p-16, -0x1.27e4fa17d8c71p-22,
      0x1.1eeb68e7eb073p-29, -0x1.907da2754caa9p-37}}};

// atan(t) = t + t^3 P(t^2), on [0, 0.25]
static const ct_polynomial atan_fit[2] = {
    {6,
     {-0x1.5555550b246ddp-2, 0x1.9998f229c06f8p-3, -0x1.24734897fdcf2p-3, 0x1.c2d782592d53ep-4,
      -0x1.51538973557f5p-4, 0x1.5a2b0ec4970bfp-5}},
    {13,
     {-0x1.5555555555555p-2, 0x1.99999999998e1p-3, -0x1.2492492488296p-3, 0x1.c71c71c01b24cp-4,
      -0x1.745d16026efd7p-4, 0x1.3b138e6372dcap-4, -0x1.110ea50256abfp-4, 0x1.e1a7b2562efc5p-5,
      -0x1.ad44da04adea3p-5, 0x1.7b20b751c966ap-5, -0x1.37d750492dd9bp-5, 0x1.99b4e0c058248p-6,
      -0x1.2dfbaab9786efp-7}}};

// erf(x) = x + x P(x^2), on [0, 1]
static const ct_polynomial erf_fit[2] = {
    {7,
     {0x1.06eba7f673903p-3, -0x1.81273e7a02443p-2, 0x1.ce2d10ed44e09p-4, -0x1.b7faba961c85ap-6,
      0x1.541270c79ca2cp-8, -0x1.a45087f1a200ap-11, 0x1.4a5690869d13fp-14}},
    {13,
     {0x1.06eba8214db69p-3, -0x1.812746b0379e6p-2, 0x1.ce2f21a042b30p-4, -0x1.b82ce31284e00p-6,
      0x1.565bcd0dbaa38p-8, -0x1.c02db3dac435fp-11, 0x1.f9a321d5b8e1ep-14, -0x1.f4d1e3183f7aep-17,
      0x1.b9df224ca4b97p-20, -0x1.5f1ecb6f0764cp-23, 0x1.f7b4bf3b13964p-27, -0x1.389d4f2641625p-30,
      0x1.05ffd737fb32ep-34}}};

// (1 + 2x) e^(x^2) erfc(x) = 1 + (1 + t) P(t), t = (x - 4) / (x + 4), on [-1, 0.75]
static const ct_polynomial erfc_fit[2] = {
    {11,
     {0x1.dd2c8ee27db9ap-3, -0x1.7d8f1c19e123bp-2, 0x1.8d4e40b718d44p-2, -0x1.4793bb055d5e8p-2,
      0x1.c047b1144a9cep-3, -0x1.003bad4af54e3p-3, 0x1.e0a307b78724fp-5, -0x1.63aed39149b81p-6,
      0x1.73bacd3ee9dafp-8, -0x1.b8a1039c88355p-13, -0x1.1405e4c80f427p-11}},
    {23, {0x1.dd2c8b74febf6p-3,   -0x1.7d8f1c4524744p-2,  0x1.8d4ecb405c605p-2,
          -0x1.47938f4c73022p-2,  0x1.c0398cb6f176ep-3,   -0x1.00428c8fecad6p-3,
          0x1.e1a956431b5cap-5,   -0x1.625ed096f6d54p-6,  0x1.63f2604cadb4dp-8,
          -0x1.a2bee167b72bcp-12, -0x1.77d6565e1160ep-12, 0x1.4dcdbd0a8ec32p-13,
          -0x1.1ed4b70ef5053p-17, -0x1.09f480f252700p-16, 0x1.36af18b43a95fp-18,
          0x1.229db39fffc53p-20,  -0x1.a689e1f21d6a5p-21, -0x1.635d3d9b7f640p-25,
          0x1.e54d710de6f12p-24,  -0x1.50a4947d181fbp-30, -0x1.e1517d8bf8bcap-27,
          -0x1.5f26185966756p-34, 0x1.fe660695248e6p-31}}};

#endif
