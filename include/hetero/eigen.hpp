// libhetero for Eigen's matrices: routines that work in place, and hetero::linalg, which returns its results.
#pragma once

#include <hetero/eigen/in_place.hpp>
#include <hetero/eigen/linalg.hpp>
