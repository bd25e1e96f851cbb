#pragma once

#include "plan/plan.hpp"
#include "realm/realm.hpp"

namespace moonstate::detail {

/// Where a load stages its states: beside the running ones, or in place with a way back. It is all that the
/// loads of a Game and of a Saver differ in. The Loader calls these in their order here.
class LoadSite {
 public:
  virtual ~LoadSite() = default;

  virtual const Options& options() const = 0;
  /// A state that has booted as this one of the save's did, and that has its `boot`.
  virtual std::shared_ptr<Realm> boot(const StateRecord& saved, BootTerms terms) = 0;
  /// Whether `boot` makes a new state each time.
  virtual bool boots_anew() const = 0;

  /// Once nothing that can be known beforehand refuses the load.
  virtual void load_host_data(const Document& document) = 0;
  virtual void set_moment(std::int64_t tick, const Random& random) = 0;
  virtual Random random() const = 0;
  /// Before each plan is carried out. May raise.
  virtual void before_change(lua_State* /*L*/, const Graph& /*graph*/, const Plan& /*plan*/,
                             const Origins& /*existing*/) {}
  /// What scripts do from now on is news, and no repeat of the past.
  virtual void before_migrations() {}
};

}  // namespace moonstate::detail
