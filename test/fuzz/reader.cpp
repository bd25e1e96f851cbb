// Whatever reads and is valid must write, read back the same, and survive the tools.
#include <moonstate/moonstate.hpp>
#include <sstream>

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using moonstate::Snapshot;
  std::optional<Snapshot> snapshot;
  try {
    snapshot = Snapshot::from_bytes({data, size}, {.save_bytes = 1 << 20});
    std::ostringstream ignored;
    show(ignored, *snapshot);
    sizes(*snapshot);
    validate(*snapshot);
    snapshot->info();
  } catch (const moonstate::Error&) {
    return 0;
  }
  if (!diff(*snapshot, Snapshot::from_bytes(snapshot->to_text())).empty()) std::abort();
  return 0;
}
