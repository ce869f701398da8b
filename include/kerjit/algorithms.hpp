// Array expressions, the device-wide algorithms over them, and autotuning.
#pragma once

#include <kerjit/algorithms/assign.hpp>
#include <kerjit/algorithms/derived.hpp>
#include <kerjit/algorithms/histogram.hpp>
#include <kerjit/algorithms/into_strided.hpp>
#include <kerjit/algorithms/printing.hpp>
#include <kerjit/algorithms/random_arrays.hpp>
#include <kerjit/algorithms/reduce.hpp>
#include <kerjit/algorithms/reducing_launch.hpp>
#include <kerjit/algorithms/scan.hpp>
#include <kerjit/algorithms/scatter.hpp>
#include <kerjit/algorithms/sort.hpp>
#include <kerjit/algorithms/tuner.hpp>
