#pragma once

#include "tree/tree_archiver.hpp"
