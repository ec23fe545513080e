#pragma once

// This header includes the whole kernel module, apart from kernels/map.cuh, which needs nvcc.

#include <matchstick/kernels/activations.hpp>
#include <matchstick/kernels/arithmetic.hpp>
#include <matchstick/kernels/buffer.hpp>
#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/error.hpp>
#include <matchstick/kernels/math.hpp>
#include <matchstick/kernels/products.hpp>
#include <matchstick/kernels/random.hpp>
#include <matchstick/kernels/reductions.hpp>
