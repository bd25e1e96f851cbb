#include "merge/missed_set_ups.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "capture/state_traits.hpp"
#include "document/keys.hpp"
#include "document/sections.hpp"
#include "graph/content.hpp"
#include "merge/instances.hpp"
#include "merge/literal_values.hpp"
#include "merge/refusals.hpp"
#include "merge/reshaping.hpp"
#include "plan/rename_offers.hpp"

namespace moonstate::detail {
namespace {

class SetUpGiver {
 public:
  SetUpGiver(SavedState& state, const SourceChange& source, const NewSetUps& set_ups,
             const NodeLinks& partners, const std::set<std::string, std::less<>>& removed, LoadReport& report)
      : state_(state),
        graph_(state.graph),
        source_(source),
        set_ups_(set_ups),
        instances_(state, source, set_ups, partners),
        removed_(removed),
        report_(report),
        paths_(state.graph) {}

  /// `is_of_other_state` where the set-ups are of one that has handed tables to this.
  std::vector<Problem> run(bool is_of_other_state) {
    std::vector<const Site*> sites;
    for (const Site& site : set_ups_.sites()) {
      const bool may_be_handed_on = site.subject.kind == Subject::Kind::made && !site.olds.empty() &&
                                    state_.functions.terms().outline->lacks(site.file->path);
      if (site.has_changed() && (!is_of_other_state || may_be_handed_on)) sites.push_back(&site);
    }
    // Where several would set one field, what made the object counts, and then what is known to have run.
    const auto rank = [](const Site* site) {
      return site->is_constructor || site->subject.kind == Subject::Kind::made ? 0
             : site->has_run_to != 0                                           ? 1
                                                                               : 2;
    };
    std::ranges::stable_sort(sites, {}, rank);
    for (const Site* site : sites) {
      std::vector<Instances::Found> objects = instances_.of(*site);
      for (auto set_up = site->news.rbegin(); set_up != site->news.rend() && !objects.empty(); ++set_up) {
        if (is_due(*site, *set_up)) settle(*site, *set_up, objects);
      }
      std::erase_if(objects, [&](Instances::Found found) { return instances_.is_dormant(found.object); });
      for (const SetUp& set_up : site->moved) check_moved(*site, set_up, objects);
      for (const NewSetUps::MethodCall& call : site->method_calls) check_method(*site, call, objects);
    }
    for (const auto& entry : successions_)
      refusals_.push_back(refusal_of(entry.second, state_.functions.terms()));
    give();
    return std::move(refusals_);
  }

 private:
  using Site = NewSetUps::Site;
  struct Gift {
    std::string_view name;
    std::shared_ptr<const LiteralValue> value;
  };

  bool is_due(const Site& site, const SetUp& set_up) const {
    const FileSyntax& syntax = site.file->syntax;
    const bool is_to_come = site.subject.kind != Subject::Kind::made && site.has_run_to != 0 &&
                            syntax.places[set_up.value.end - 1].step >= site.has_run_to;
    const bool is_transient = set_up.role == FileSyntax::global && state_.root(root::transient) != no_node &&
                              graph_.find_slot(state_.root(root::transient), set_up.name);
    return !is_to_come && !is_transient && !syntax.tokens[set_up.value.first].is("nil") &&
           set_ups_.is_read(site, set_up) && !set_ups_.is_set_on_load(site, set_up);
  }

  /// The table or the cell that lacks it; or none.
  NodeId find_lack(const Site& site, const SetUp& set_up, NodeId object) const {
    if (set_up.role == FileSyntax::file_local) {
      const NodeId cell = state_.root(fmt::format("{}:{}", site.file->path, set_up.name));
      return cell != no_node && inside_cell(graph_, Datum::of_node(cell)).is_nil() ? cell : no_node;
    }
    const Datum metatable = graph_.get(Datum::of_node(object), Tag::meta);
    const bool is_own_function = set_up.role == FileSyntax::global &&
                                 state_.root(site.file->path) != no_node &&
                                 graph_.find_slot(state_.root(site.file->path), set_up.name);
    const bool is_transient = !graph_.get(graph_.get(metatable, transient_key), set_up.name).is_nil();
    // Play has removed one that boot gave it.
    const bool has_had = state_.was[object] != no_node && graph_.find_slot(state_.was[object], set_up.name);
    return graph_.find_slot(object, set_up.name) || is_own_function || is_transient || has_had ? no_node
                                                                                               : object;
  }

  /// Whether the patch may only have moved it here, as from a field to a global.
  bool may_have_moved(const SetUp& set_up) const {
    return std::ranges::any_of(std::array{FileSyntax::global, FileSyntax::file_local, FileSyntax::field},
                               [&](FileSyntax::Role role) {
                                 return role != set_up.role && source_.had(word_of(role, set_up.name)) &&
                                        !source_.has(word_of(role, set_up.name));
                               });
  }

  /// Whether the site used to set up that name, and no longer does; and its uses are gone too, or may be of
  /// the new table's field of that name.
  bool has_dropped(const Site& site, const SetUp& former, const LiteralValue& successor) const {
    return source_.had_literal(word_of(site.file->source->outline(), site.subject, former)) &&
           std::ranges::count(site.subject.set_ups, former.name, &SetUp::name) == 0 &&
           (source_.net_change(word_of(former.role, former.name)) < -1 ||
            std::ranges::count(leaves_of(successor), former.name, &Leaf::key) != 0);
  }

  /// Whether a value of play's would be replaced by a default, were the new set-up its successor.
  bool may_succeed(const SetUp& set_up, const LiteralValue& value, Datum held, bool may_be_reshaped) const {
    const std::optional<Literal> scalar = literal_of(graph_, held);
    if (!scalar && !is_table(graph_, held)) return false;
    if (!value.scalar)
      return scalar ? may_be_reshaped &&
                          may_stand_for(leaves_of(value), *scalar, &source_.usage().fields_written)
                    : !graph_.slots(held.node()).empty();
    return set_ups_.is_assigned_again(set_up) &&
           (scalar ? have_one_type(*scalar, *value.scalar) && scalar != value.scalar
                   : may_be_reshaped && may_stand_for(leaves_of(graph_, held), *value.scalar));
  }

  /// Notes a field of play's that has gone out of use, and whose place the new one may have taken.
  bool note_predecessor(const Site& site, const SetUp& set_up, NodeId object, const LiteralValue& value) {
    const FileSyntax::Role role = set_up.role == FileSyntax::field ? FileSyntax::field : FileSyntax::global;
    for (const auto [key, held] : graph_.fields(object)) {
      const std::string_view name = graph_.text_or_empty(key);
      const std::string declared = fmt::format("{}{}", role == FileSyntax::field ? "." : "", name);
      if (name.empty() || removed_.contains(declared)) continue;
      const bool is_dropped = has_dropped(site, {name, role}, value);
      const bool is_gone = is_dropped || (!source_.has_name(name) &&
                                          (!source_.is_known() || source_.had(word_of(role, name))));
      if (!is_gone || !may_succeed(set_up, value, held, is_dropped)) continue;
      Succession& found =
          successions_
              .try_emplace(
                  declared,
                  Succession{fmt::format("{}.{}", describe_all({&object, 1}, set_up), name), declared})
              .first->second;
      found.successors.emplace(fmt::format("{}{}", role == FileSyntax::field ? "." : "", set_up.name));
      found.is_reshaped = found.is_reshaped || held.is_node() == value.scalar.has_value();
      return true;
    }
    return false;
  }

  void settle(const Site& site, const SetUp& set_up, std::span<const Instances::Found> objects) {
    std::optional<LiteralValue> literal =
        LiteralReader(state_, source_.usage(), site.file->path, site.file->syntax).read(set_up.value);
    const NewSetUps::Use* ending = literal ? set_ups_.find_ending(site, set_up) : nullptr;
    if (NewSetUps::is_changed_later(site, set_up) || may_have_moved(set_up) ||
        set_ups_.is_tasks_own_affair(site, set_up) || ending != nullptr)
      literal.reset();
    const auto value = literal ? std::make_shared<const LiteralValue>(std::move(*literal)) : nullptr;
    const bool is_birth = site.is_constructor || site.subject.kind == Subject::Kind::made;
    // Another function that assigns it may have run since; and where nothing tests it, a nil could only fail.
    const bool is_last_word = is_birth || site.has_run_to != 0 || set_ups_.is_witness(site, set_up);
    const bool is_harmless = !set_ups_.can_bear_nil_somewhere(set_up) && (is_birth || !site.olds.empty());
    std::vector<NodeId> given, left, failing;
    for (const auto [object, is_sure] : objects) {
      const NodeId holder = find_lack(site, set_up, object);
      if (holder == no_node || settled_.contains({holder, set_up.name})) continue;
      const bool is_given = value && ((is_sure && is_last_word) || (is_harmless && !is_birth));
      if (is_given || is_sure) settled_.emplace(holder, set_up.name);
      if (is_given) {
        given.push_back(holder);
      } else if ((is_sure || is_birth) &&
                 (set_up.role != FileSyntax::field || instances_.look_up(object, set_up.name).is_nil())) {
        // No migration could mend one that is dormant, so that is no ground for a refusal.
        ((is_sure || is_harmless) && !instances_.is_dormant(object) ? failing : left).push_back(holder);
      }
    }
    const NewSetUps::Use* use = failing.empty() ? nullptr : set_ups_.find_failing_use(site, set_up);
    // A nil is as good as what that timer leaves only if it clears the value.
    if (ending != nullptr && !failing.empty() &&
        (use != nullptr || (ending->value() != "nil" && ending->value() != "false")))
      return refuse(site, set_up, failing,
                    fmt::format("the save lacks {}, which {} now sets and {}:{} changes later", set_up.name,
                                place_of(site, set_up), ending->file->path, ending->line()));
    if (use != nullptr)
      return refuse(site, set_up, failing,
                    fmt::format("the save lacks {}, which {} now computes and on which {}:{} would fail",
                                set_up.name, place_of(site, set_up), use->file->path, use->line()));
    left.insert(left.end(), failing.begin(), failing.end());
    if (!left.empty())
      report_.not_arrived.push_back(fmt::format("{}: {} is nil, since {} has not run for it",
                                                describe_all(left, set_up), set_up.name,
                                                place_of(site, set_up)));
    for (const NodeId holder : given) {
      if (note_predecessor(site, set_up, holder, *value)) return;
      gifts_[holder].push_back({set_up.role == FileSyntax::file_local ? "" : set_up.name, value});
    }
    if (!given.empty())
      report_.followed.push_back(fmt::format("{}: given {}, as {} now sets it", describe_all(given, set_up),
                                             set_up.name, place_of(site, set_up)));
  }

  /// Play's value may lie in the old place, so no default will do.
  void check_moved(const Site& site, const SetUp& set_up, std::span<const Instances::Found> objects) {
    std::vector<NodeId> failing;
    for (const auto [object, is_sure] : objects) {
      const NodeId holder = is_sure ? find_lack(site, set_up, object) : no_node;
      if (holder != no_node && !settled_.contains({holder, set_up.name}) &&
          (set_up.role != FileSyntax::field || instances_.look_up(object, set_up.name).is_nil()))
        failing.push_back(holder);
    }
    if (failing.empty() || !is_due(site, set_up)) return;
    if (const NewSetUps::Use* use = set_ups_.find_failing_use(site, set_up))
      refuse(site, set_up, failing,
             fmt::format("the save lacks {}, which has moved to {} and on which {}:{} would fail",
                         set_up.name, place_of(site, set_up), use->file->path, use->line()));
  }

  /// A patch may have a constructor make a field of another class.
  void check_method(const Site& site, const NewSetUps::MethodCall& call,
                    std::span<const Instances::Found> objects) {
    const SetUp& set_up = call.set_up;
    if (!set_ups_.is_only_given_at_birth(set_up.name)) return;
    std::vector<NodeId> failing;
    for (const auto [object, is_sure] : objects) {
      const Datum held = graph_.get(Datum::of_node(object), set_up.name);
      if (is_sure && instances_.lacks_method(held, call.method->text) &&
          settled_.emplace(object, set_up.name).second)
        failing.push_back(object);
    }
    if (!failing.empty())
      refuse(
          site, set_up, failing,
          fmt::format("{} is not what {} now makes: it lacks the method {}, which {}:{} calls", set_up.name,
                      place_of(site, set_up), call.method->text, site.file->path, call.method->line));
  }

  static int line_of(const Site& site, const SetUp& set_up) {
    return site.file->syntax.tokens[set_up.token].line;
  }
  static std::string place_of(const Site& site, const SetUp& set_up) {
    return fmt::format("{}:{}", site.file->path, line_of(site, set_up));
  }

  std::string describe_all(std::span<const NodeId> holders, const SetUp& set_up) {
    const std::string first =
        set_up.role == FileSyntax::field ? paths_.path_to(holders[0]) : state_.record.name;
    return holders.size() == 1 ? first : fmt::format("{} and {} more", first, holders.size() - 1);
  }

  /// How a migration reaches a site's class; empty if that is only a local.
  std::string name_for_migration(const Site& site, const std::string& class_name) const {
    const std::vector<NodeId> classes = instances_.classes_of(site);
    for (const auto [name, module] : graph_.fields(state_.root(root::loaded))) {
      if (name.is(Kind::string) && module.is_node() && std::ranges::count(classes, module.node()) != 0)
        return fmt::format("(require {})", spell_string(graph_.text(name)));
    }
    const std::string first = class_name.substr(0, class_name.find('.'));
    return state_.root(fmt::format("{}:{}", site.file->path, first)) == no_node ? class_name : "";
  }

  void refuse(const Site& site, const SetUp& set_up, std::span<const NodeId> holders,
              const std::string& cause) {
    const std::string& function = site.function().signs.name;
    const std::string class_name = !site.subject.classes.empty()
                                       ? std::string(site.subject.classes[0])
                                       : function.substr(0, function.find_last_of(".:"));
    const bool has_class =
        set_up.role == FileSyntax::field && graph_.has(holders[0], Tag::meta) && class_name != function;
    const std::string reached = has_class ? name_for_migration(site, class_name) : "";
    const std::string body =
        has_class ? fmt::format("for _, object in ipairs(game.instances({})) do object.{} = ... end",
                                reached.empty() ? class_name : reached, set_up.name)
        : set_up.role == FileSyntax::global ? fmt::format("globals.{} = ...", set_up.name)
                                            : "...";
    const std::string fix =
        set_up.role == FileSyntax::file_local ? "set it in `loaded`"
        : has_class && reached.empty()
            ? fmt::format("set it in `loaded`, or in a function of {} that this calls: {}", site.file->path,
                          body)
            : fmt::format("set it in `loaded`, or in {}: {}return function(globals) {} end",
                          lua_migration_file(state_.functions.terms()),
                          has_class ? "local game = require \"@moonstate/game\" " : "", body);
    refusals_.push_back({Code::field_missing,
                         fmt::format("{}.{}", describe_all(holders.first(1), set_up), set_up.name),
                         site.file->path, line_of(site, set_up),
                         fmt::format("{}: {}; {}", describe_all(holders, set_up), cause, fix), fix});
  }

  /// Last, since all before points into the graph.
  void give() {
    std::uint32_t last_rank = last_rank_in(graph_);
    for (const auto& [holder, gifts] : gifts_) {
      std::vector<Field> entries;
      for (const Gift& gift : gifts)
        entries.push_back({gift.name.empty() ? Datum(Tag::cell) : graph_.intern(gift.name),
                           add_value(graph_, *gift.value, last_rank)});
      state_.set_entries(holder, entries);
    }
  }

  SavedState& state_;
  Graph& graph_;
  const SourceChange& source_;
  const NewSetUps& set_ups_;
  Instances instances_;
  const std::set<std::string, std::less<>>& removed_;
  LoadReport& report_;
  PathFinder paths_;
  std::set<std::pair<NodeId, std::string_view>> settled_;
  std::map<NodeId, std::vector<Gift>> gifts_;
  std::map<std::string, Succession> successions_;
  std::vector<Problem> refusals_;
};

}  // namespace

std::vector<Problem> give_missed_set_ups(SavedState& state, const SourceChange& source,
                                         const NodeLinks& partners,
                                         const std::set<std::string, std::less<>>& removed,
                                         LoadReport& report) {
  const NewSetUps set_ups(state, source);
  if (set_ups.sites().empty()) return {};
  state.set_paths();
  return SetUpGiver(state, source, set_ups, partners, removed, report)
      .run(&source.outline != state.functions.terms().outline);
}

}  // namespace moonstate::detail
