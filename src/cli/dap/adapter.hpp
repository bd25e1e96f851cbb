#pragma once

#include <moonstate/debugger.hpp>

#include "cli/commands.hpp"
#include "cli/dap/connection.hpp"

namespace moonstate::cli {

/// Answers an editor's requests from a Debugger.
class Adapter {
 public:
  explicit Adapter(Arguments arguments);

  /// Until the editor leaves.
  void serve();

 private:
  using Json = nlohmann::json;
  using Handler = Json (Adapter::*)(const Json& arguments);

  void answer(const Json& request);
  Json perform(const std::string& command, const Json& arguments);
  void send_event(const char* name, Json body = Json::object());
  void send_output(const char* category, std::string_view line);
  void move(const std::function<Debugger::Stop()>& way, const char* reason = nullptr);
  void report_stop(const Debugger::Stop& stop, const char* reason);
  void run_on();
  Debugger& debugger();

  Json initialize(const Json& arguments);
  Json launch(const Json& arguments);
  Json finish_configuration(const Json& arguments);
  Json pause(const Json& arguments);

  // In dap/looking.cpp.
  Json set_breakpoints(const Json& arguments);
  Json describe_data(const Json& arguments);
  Json set_data_breakpoints(const Json& arguments);
  Json list_threads(const Json& arguments);
  Json list_frames(const Json& arguments);
  Json list_scopes(const Json& arguments);
  Json list_variables(const Json& arguments);
  Json evaluate(const Json& arguments);
  Json describe_error(const Json& arguments);
  const std::vector<TaskInfo>& tasks();
  Debugger::Call call_in(const Json& arguments) const;
  const Debugger::Place& place_in(const Json& arguments) const;
  Json json_of(const Debugger::Variable& variable, Debugger::Place place);

  Arguments arguments_;
  std::filesystem::path root_;
  /// What the editor calls a file's first line.
  int first_line_ = 1;
  bool stops_on_entry_ = false;
  bool is_configured_ = false;
  bool has_begun_ = false;
  bool is_running_ = false;
  /// What is to follow the response that is being made.
  std::function<void()> then_;

  /// These are good until the next move. An id is a place in them, from 1.
  std::optional<std::vector<TaskInfo>> tasks_;
  std::vector<Debugger::Call> frames_;
  std::vector<Debugger::Place> places_;

  std::map<std::string, std::vector<int>> breakpoints_;
  /// By their `dataId`: the places that have been offered at this stop, and the watches that are set.
  std::map<std::string, Debugger::Place> offered_;
  std::map<std::string, int> watches_;
  int last_data_id_ = 0;

  std::mutex debugger_mutex_;
  std::unique_ptr<Debugger> debugger_;
  /// Last, since its thread uses the debugger.
  Connection connection_;
};

}  // namespace moonstate::cli
