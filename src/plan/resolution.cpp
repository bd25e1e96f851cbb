#include "plan/resolution.hpp"

#include "base/fail.hpp"
#include "plan/rename_offers.hpp"
#include "plan/stand_ins.hpp"

namespace moonstate::detail {

Resolution::Resolution(const Graph& its_document, const StateTraits& its_traits, const Baseline* its_baseline,
                       const Policy& its_policy)
    : document(its_document),
      traits(its_traits),
      baseline(its_baseline),
      policy(its_policy),
      paths_(its_document) {
  if (baseline != nullptr) names.emplace(document, *baseline).first_run_files = policy.first_run_files;
}

void Resolution::fail_for_cell() { fail_invalid("an upvalue stands where a value must"); }

std::string Resolution::path_to(NodeId id) {
  const auto home = homes_.find(id);
  return home == homes_.end()
             ? paths_.path_to(id)
             : paths_.path_to(home->second.first) + step_for_key(document, home->second.second);
}

void Resolution::start_at(Datum value) {
  reach(value);
  if (value.is_node()) plan.starts.push_back(value.node());
}

void Resolution::decide(NodeId id, Plan::Action action, NodeId partner) {
  decide(id, action);
  plan.partners.set(id, partner);
  if (partner != no_node) plan.existing.push_back(partner);
}

NameReader::Found Resolution::find_boot(NodeId id, Raw::Type type, bool is_cell) {
  const Datum name = document.get(Datum::of_node(id), Tag::boot);
  if (name.is_nil() || !names || comeback_of(document, id) == Comeback::never) return {};
  const NameReader::Found found = names->find(name, is_cell);
  if (found.node == no_node) return found;
  const Origin& origin = baseline->origins().object(found.node);
  return origin.type == type && origin.is_cell() == is_cell ? found : NameReader::Found();
}

void Resolution::refuse_name(NodeId id, bool is_ambiguous) {
  const Datum name = document.get(Datum::of_node(id), Tag::boot);
  Problem problem{is_ambiguous ? Code::record_ambiguous : Code::record_gone, path_to(id),
                  file_of_name(document, name)};
  problem.fix = is_ambiguous ? "give each an `id` or a `name`" : "keep it in the game's scripts";
  problem.message = fmt::format("{} refers to {}, which {}", problem.path, spell_name(document, name),
                                is_ambiguous ? "can no longer be told from others like it; " + problem.fix
                                             : "the game's scripts no longer make");
  if (!is_ambiguous) offer_rename_for(problem, name);
  plan.refusals.push_back(std::move(problem));
  if (!document.is_table(id) && !document.has(id, Tag::fn)) return;
  note_lost(id, plan.refusals.size() - 1, document.is_table(id) ? Comeback::by_name : Comeback::by_code);
}

void Resolution::note_lost(NodeId id, std::size_t refusal, std::string_view comeback) {
  if (const std::string_view own = comeback_of(document, id); !own.empty()) comeback = own;
  if (const Datum name = document.get(Datum::of_node(id), Tag::boot); !name.is_nil() && baseline != nullptr) {
    if (!plain_names_) plain_names_.emplace(document, *baseline);
    if (plain_names_->find(name).node != no_node &&
        (document.is_table(id) || plan.refusals[refusal].code == Code::record_gone ||
         plan.refusals[refusal].code == Code::record_ambiguous))
      comeback = Comeback::never;
  }
  plan.lost.try_emplace(id, Plan::Lost{refusal, comeback});
}

void Resolution::offer_rename_for(Problem& problem, Datum name) {
  if (names && traits.code != nullptr)
    offer_rename_of_name(problem, policy.terms, *traits.code, *names, name);
}

const Permanent* Resolution::permanent(Datum value) const {
  const Datum name = document.get(value, Tag::name);
  return name.is(Kind::string) ? traits.find_permanent(document.text(name)) : nullptr;
}

bool Resolution::may_be_function(Datum value) const {
  if (const Permanent* found = permanent(value))
    return found->function != nullptr || found->value.type == Raw::lua_function;
  return std::ranges::any_of(std::array{Tag::name, Tag::fn, Tag::native},
                             [&](Tag tag) { return !document.get(value, tag).is_nil(); });
}

bool Resolution::may_be_table(Datum value) const {
  if (!value.is_node()) return false;
  if (document.is_table(value.node())) return true;
  const Permanent* found = permanent(value);
  return found != nullptr ? found->value.type == Raw::table : document.has(value.node(), Tag::name);
}

std::string file_of_name(const Graph& document, Datum name) {
  if (name.is_node() && !document.items(name.node()).empty()) name = document.items(name.node())[0];
  const std::string_view file = name.is(Kind::string) ? file_of_function(document.text(name)) : "";
  return std::string(file.ends_with(".lua") ? file : "");
}

}  // namespace moonstate::detail
