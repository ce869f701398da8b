// Array expressions, the device-wide algorithms over them, and autotuning.
#pragma once

#include <kerjit/algorithms/assign.hpp>
#include <kerjit/algorithms/histogram.hpp>
#include <kerjit/algorithms/into_strided.hpp>
#include <kerjit/algorithms/reduce.hpp>
#include <kerjit/algorithms/reducing_launch.hpp>
#include <kerjit/algorithms/scan.hpp>
#include <kerjit/algorithms/tuner.hpp>
