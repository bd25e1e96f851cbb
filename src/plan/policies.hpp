#pragma once

#include "plan/resolve.hpp"

// The occasions on which a document goes into a state. late_modules.hpp has one more.
namespace moonstate::detail {

/// One of a save's `states`, into a state that has just booted. A hot reload is this with stale tasks
/// restarted.
Policy policy_for_load(const Graph& document, Datum state, const Baseline& boot, const LoadTerms& terms);

// These take a baseline of what the receiver holds now, and that of its boot.

/// A push or a switch. What the new state's boot put in `game.shared` stays, as defaults.
Policy policy_for_entering(const Transfer& transfer, const Baseline& present, const Baseline& boot);

/// A node of a transfer, and the table that the receiver has for it.
using Counterparts = std::vector<std::pair<NodeId, NodeId>>;

/// A pop. The tables of `game.shared` that were lent are updated in place.
Policy policy_for_returning(const Transfer& transfer, const Baseline& present, const Baseline& boot,
                            const Counterparts& lent);

/// New fields of `game.shared`, for a state that has its copy of the rest, which stays as it is.
Policy policy_for_defaults(const Transfer& transfer, const Baseline& present, const Baseline& boot,
                           const Counterparts& borrowed);

}  // namespace moonstate::detail
