#pragma once

#include "plan/plan.hpp"
#include "upgrade/name/transfer.hpp"
#include "upgrade/name/untouched.hpp"
#include "upgrade/outline/renaming.hpp"
#include "upgrade/outline/saved_outline.hpp"

// In go a document, the baseline of the state that is to take it, and a Policy; out comes a Plan. This is
// the only place that decides what is the same. It touches no lua_State, and the document is untrusted.
namespace moonstate::detail {

/// What holds for all the states of one load.
struct LoadTerms {
  StaleTasks stale_tasks = StaleTasks::fail;
  /// Null where the document comes from the running program.
  const SavedOutline* outline = nullptr;
  const RenameNotes* renamed = nullptr;
  /// Where a rename must be put to mend this save.
  std::string migration_file;
  Missing missing = Missing::fail;
  /// Whether `_G` is an ordinary table, which may have a metatable.
  bool has_plain_globals = false;
};

/// Which parts of a document to restore, and on what terms. policies.hpp makes one for each occasion.
struct Policy {
  /// A node whose partner is known without any evidence.
  struct Given {
    NodeId saved;
    NodeId partner;
    Plan::Action action;
  };

  std::vector<Given> given;
  /// Tables that are merged into one of the baseline, as are the tables in them into those that it owns.
  std::vector<std::pair<Datum, NodeId>> merged;
  /// Further values to restore.
  std::vector<Datum> values;

  /// A state's `$boot.tables`, `$changes`, `$tasks`, `aliases`, `$functions` and `reshaped`.
  Datum notes;
  Datum changes;
  Datum tasks;
  Datum aliases;
  Datum functions;
  Datum reshaped;
  LoadTerms terms;
  /// The files that were first required during play.
  std::set<std::string, std::less<>> late_files;

  /// Those that had run more than once, or do so in today's boot.
  std::set<std::string, std::less<>> repeated_files;
  /// Those that boot requires twice, of whose first run an older format names the locals.
  std::set<std::string, std::less<>> first_run_files;
  /// Null unless the globals may follow a patch. Their table is the first that is `merged`.
  const Untouched* untouched = nullptr;
  /// The closures that stand-ins replace, each with the problem of that.
  const std::map<NodeId, Problem>* stand_ins = nullptr;

  /// Where the document is a Transfer: that, and what the receiver's boot left.
  const Transfer* transfer = nullptr;
  const Baseline* boot = nullptr;
};

/// `baseline` is null for a state that has none. Throws Error only for a document that is invalid.
Plan resolve(const Graph& document, const StateTraits& traits, const Baseline* baseline,
             const Policy& policy);

/// Throws the plan's refusals, if it has any.
void expect_no_refusals(const Plan& plan);

}  // namespace moonstate::detail
