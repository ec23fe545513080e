#pragma once

#include "kernels/internal/thread_pool.hpp"
