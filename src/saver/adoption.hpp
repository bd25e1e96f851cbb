#pragma once

#include <deque>
#include <moonstate/saver.hpp>
#include <moonstate/slots.hpp>

#include "realm/save/background.hpp"
#include "saver/adopted_state.hpp"
#include "vm/heap_copy.hpp"
#include "vm/heap_image.hpp"

namespace moonstate::detail {

/// All that a Saver has put around a host's state. The state holds it too, since functions of ours stay in
/// there.
class Adoption final : public World, public std::enable_shared_from_this<Adoption> {
 public:
  static std::shared_ptr<Adoption> make(lua_State* L, Source source, SaverOptions options);
  Adoption(Source source, SaverOptions options);

  const Options& options() const override { return options_; }
  // No script of a host's own can ask for these.
  void print(std::string_view /*line*/) override {}
  void report(const ScriptError& /*error*/) override {}
  void request(Runtime& /*from*/, Request request) override { requests.push_back(std::move(request)); }
  nlohmann::json list_slots() override;
  bool remove_slot(std::string_view slot) override { return store().remove(slot); }
  nlohmann::json read_profile() override { return store().profile(); }
  void write_profile(const nlohmann::json& data) override { store().set_profile(data); }
  bool has_queued_save() const override { return false; }

  /// It waits for saves in the background, unless it is for one more.
  Slots store(bool waits = true);
  lua_State* L() const { return runtime->L(); }
  /// Fails, with the name of the call, before `end_boot`.
  void expect_booted(std::string_view call) const;

 private:
  static int finalize(lua_State* L);
  void let_go(const char* reason);

  // Before the runtime, which uses them to its end.
  Options options_;
  References references_;

 public:
  std::shared_ptr<const Program> program;
  std::shared_ptr<Runtime> runtime;
  std::optional<BootWatch> watch;
  std::shared_ptr<AdoptedState> state;
  /// Why it is of no more use; null while it is.
  const char* ending = nullptr;
  /// A hook must not call its Saver.
  bool is_busy = false;
  /// What scripts have asked of the slots since the engine was last at rest, and their saves that are on
  /// their way.
  std::deque<Request> requests;
  std::deque<std::pair<std::string, std::future<void>>> pending_saves;
  /// The bytes that checkpoints hold.
  const HeapImage::Tally checkpoint_bytes = HeapImage::new_tally();
  const std::shared_ptr<HeapBuffers> save_buffers = std::make_shared<HeapBuffers>();
  Background background;
};

}  // namespace moonstate::detail
