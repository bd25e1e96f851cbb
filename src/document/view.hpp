#pragma once

#include "document/changes.hpp"

namespace moonstate::detail {

/// Gives a state that has been unfolded the sections that people see, and takes out of it what is only code:
/// the functions that are where boot put them, and the upvalues that are a file's locals, which have sections
/// of their own.
void prepare_view(Graph& graph, Datum state, const Unfolded& unfolded);

}  // namespace moonstate::detail
