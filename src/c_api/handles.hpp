#pragma once

#include <moonstate/moonstate.h>

#include <moonstate/saver.hpp>

// What stands behind the opaque handles.

struct moonstate_source {
  std::optional<moonstate::Source> folder;
  std::map<std::string, std::string> files;

  moonstate::Source open() const { return folder ? *folder : moonstate::Source::memory(files); }
};

struct moonstate_options {
  moonstate::Options game;
  bool ordered_pairs = false;
  moonstate::References references = moonstate::References::refuse;
};

struct moonstate_game {
  moonstate::Game game;
};

struct moonstate_saver {
  moonstate::Saver saver;
};

struct moonstate_snapshot {
  moonstate::Snapshot snapshot;
};

struct moonstate_checkpoint {
  std::variant<moonstate::Checkpoint, moonstate::Saver::Checkpoint> checkpoint;
};

struct moonstate_slots {
  moonstate::Slots slots;
};

struct moonstate_pending {
  std::future<void> save;
};
