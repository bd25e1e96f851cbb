// Follows Lua 5.4's grammar, but builds no tree: it needs neither precedence nor values.
#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "syntax/function_builder.hpp"
#include "syntax/function_names.hpp"

namespace moonstate::detail {
namespace {

bool is_one_of(const Token& token, std::initializer_list<std::string_view> spellings) {
  return std::ranges::find(spellings, token.text) != spellings.end();
}

bool is_binary_operator(const Token& token) {
  return is_one_of(token, {"+",  "-", "*",  "/",   "//", "%", "^", "..", "==", "~=", "<",
                           "<=", ">", ">=", "and", "or", "&", "|", "~",  "<<", ">>"});
}

bool is_literal(const Token& token) {
  return token.kind == Token::Kind::number || token.kind == Token::Kind::string ||
         is_one_of(token, {"nil", "true", "false"});
}

// NOLINTBEGIN(misc-no-recursion): `Nested` bounds it.
class Parser {
 public:
  Parser(std::string_view text, FileSyntax& syntax)
      : syntax_(syntax), tokens_(syntax.tokens = tokenize(text)) {
    syntax.places.resize(tokens_.size());
    syntax.parameters.emplace_back();
  }

  Outline run() {
    FunctionBuilder top_level(nullptr, 0);
    function_ = &top_level;
    outline_.emplace_back();
    statements();
    if (next().kind != Token::Kind::end) unexpected();
    outline_[0] = top_level.finish();
    return std::move(outline_);
  }

 private:
  /// What an expression is as a whole.
  enum class Form { name, field, call, function, other };

  class Nested {
   public:
    explicit Nested(Parser& parser) : depth_(parser.depth_) {
      // Lua's own limit is 200.
      if (++depth_ > 250) fail("line {}: it nests too deep", parser.next().line);
    }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --depth_; }

   private:
    int& depth_;
  };

  const Token& next(std::size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  [[noreturn]] void unexpected() const {
    fail("line {}: '{}' is not expected here", next().line, next().text);
  }
  const Token& take() {
    if (next().kind == Token::Kind::end) unexpected();
    function_->tokens.add(next());
    return pass(next().kind == Token::Kind::string ? FileSyntax::string : FileSyntax::none);
  }

  const Token& pass(FileSyntax::Role role) {
    (syntax_.places[at_] = place_).role = role;
    syntax_.places[at_].function = static_cast<std::uint32_t>(function_->index());
    syntax_.places[at_].step = static_cast<std::uint32_t>(function_->outline.steps.size());
    return tokens_[at_++];
  }

  FileSyntax::Role role_of_locals() const {
    return function_->index() == 0 ? FileSyntax::file_local : FileSyntax::inner_local;
  }

  /// Reads a value with `read`, and notes where it goes.
  template <typename Read>
  Form assigned(FileSyntax::Span target, bool is_in_constructor, Read read) {
    const std::string_view name = syntax_.last_name(target);
    const FileSyntax::Place outer = place_;
    if (!name.empty()) place_.target = name;
    if (!name.empty() && !is_in_constructor) place_.argument = 0;
    const std::size_t first = at_;
    const Form form = read();
    if (target.end != target.first) syntax_.assignments.push_back({target, {first, at_}, is_in_constructor});
    place_ = outer;
    return form;
  }
  bool take_if(std::string_view text) {
    if (!next().is(text)) return false;
    take();
    return true;
  }
  void expect(std::string_view text) {
    if (!take_if(text)) unexpected();
  }
  std::string_view expect_name(FileSyntax::Role role = FileSyntax::inner_local) {
    if (next().kind != Token::Kind::name) unexpected();
    take();
    syntax_.places[at_ - 1].role = role;
    return tokens_[at_ - 1].text;
  }
  /// Some tokens as a name. A string counts as it would in any quotes.
  std::string spelling(std::size_t first, std::size_t end) const {
    constexpr std::size_t longest = 120;
    std::string text;
    for (std::size_t i = first; i < end && text.size() < longest; ++i)
      text +=
          tokens_[i].kind == Token::Kind::string ? tokens_[i].contents().substr(0, longest) : tokens_[i].text;
    return text;
  }

  void statements() {
    while (next().kind != Token::Kind::end && !is_one_of(next(), {"end", "else", "elseif", "until"}))
      statement();
  }
  /// Reads what may not run. `condition` is 0 for a loop.
  template <typename Read>
  void conditionally(Sign condition, Read read) {
    const std::uint32_t block = std::exchange(place_.block, ++blocks_);
    const Sign branch = function_->branch;
    if (condition != 0) function_->branch = to_sign(Hash().add(branch).add(condition).value());
    read();
    function_->branch = branch;
    place_.block = block;
  }

  void block() {
    const std::size_t scope = function_->open_scope();
    statements();
    function_->close_scope(scope);
  }

  void statement() {
    const Nested nested(*this);
    function_->begin_statement();
    const std::size_t first = function_->here();
    const int line = next().line;
    if (next().is(";")) {
      ++at_;
    } else if (next().is("if")) {
      if_statement();
    } else if (next().is("while") || next().is("repeat")) {
      conditionally(0, [this] { loop_statement(); });
    } else if (next().is("for")) {
      conditionally(0, [this] { for_statement(); });
    } else if (take_if("do")) {
      block();
      expect("end");
    } else if (take_if("::")) {
      function_->add_label(expect_name());
      expect("::");
    } else if (next().is("goto") || next().is("break")) {
      if (take().is("goto")) function_->add_goto(expect_name());
      function_->add_step(Step::idle_statement, line, first, first);
    } else if (take_if("return")) {
      return_statement(first, line);
    } else if (next().is("function") || (next().is("local") && next(1).is("function"))) {
      function_statement();
    } else if (take_if("local")) {
      local_statement(first, line);
    } else {
      assignment_or_call(first, line);
    }
  }

  /// An expression that is assigned to `target`, or to nothing.
  Form value(const std::string& target = "") {
    const std::size_t mark = names_.mark();
    const std::size_t first = function_->here();
    const Form form = expression();
    names_.in_statement(mark, target, function_->tokens.sign_from(first));
    return form;
  }

  void if_statement() {
    int open_blocks = 0;
    Sign condition = 0;
    for (bool has_condition = true; has_condition;) {
      const int line = take().line;
      function_->begin_statement();
      const std::size_t first = function_->here();
      value();
      Step otherwise = function_->outline.steps[function_->add_step(Step::then_block, line, first, first)];
      ++open_blocks;
      expect("then");
      conditionally(condition = otherwise.text, [this] { block(); });
      otherwise.kind = Step::else_block;
      has_condition = next().is("elseif");
      if (has_condition || next().is("else")) function_->outline.steps.push_back(otherwise);
    }
    if (take_if("else")) conditionally(~condition, [this] { block(); });
    expect("end");
    for (; open_blocks > 0; --open_blocks) function_->end_block();
  }

  void loop_statement() {
    const Token& keyword = take();
    const std::size_t step =
        function_->add_step(Step::loop, keyword.line, function_->here(), function_->here());
    const std::size_t scope = function_->open_scope();
    if (keyword.is("repeat")) {
      statements();
      expect("until");
    }
    function_->begin_statement();
    const std::size_t condition = function_->here();
    value();
    function_->set_condition(step, condition);
    if (keyword.is("while")) {
      expect("do");
      statements();
      expect("end");
    }
    function_->close_scope(scope);
    function_->end_block();
  }

  void for_statement() {
    const int line = take().line;
    const std::size_t first = function_->here();
    std::vector<std::string_view> variables = {expect_name()};
    while (take_if(",")) variables.push_back(expect_name());
    const std::size_t head_end = function_->here();
    const bool is_numeric = take_if("=");
    if (!is_numeric) expect("in");
    FileSyntax::Loop loop{{at_}, {}, is_numeric};
    for (value(); take_if(",");) value();
    loop.head.end = loop.body.first = at_;
    const std::size_t scope = function_->open_scope();
    for (int i = 0; i < (is_numeric ? 3 : 4); ++i) function_->declare(Local::loop_state);
    const std::size_t step =
        function_->add_step(is_numeric ? Step::numeric_loop : Step::generic_loop, line, first, head_end);
    for (const std::string_view variable : variables) function_->declare(variable);
    expect("do");
    statements();
    expect("end");
    function_->close_scope(scope);
    function_->end_block();
    if (!is_numeric) function_->outline.generic_loops.push_back(step);
    loop.body.end = at_;
    syntax_.loops.push_back(loop);
  }

  void return_statement(std::size_t first, int line) {
    if (next().kind != Token::Kind::end && !is_one_of(next(), {"end", "else", "elseif", "until", ";"})) {
      if (value() == Form::call && !next().is(",")) function_->outline.steps.back().kind = Step::tail_call;
      while (take_if(",")) value();
    }
    function_->add_step(Step::idle_statement, line, first, first + 1);
  }

  void function_statement() {
    const std::size_t first = function_->here();
    const bool is_local = take_if("local");
    const int line = take().line;
    const std::size_t name_start = at_;
    if (is_local) {
      function_->declare(expect_name(role_of_locals())).function = outline_.size();
    } else {
      use_name();
      if (next().is("(")) function_->assign_to(function_->here() - 1);
      while (take_if(".")) expect_name(FileSyntax::field);
    }
    const bool is_method = !is_local && take_if(":");
    if (is_method) expect_name(FileSyntax::field);
    syntax_.assignments.push_back({{name_start, at_}, {at_, at_}});
    const std::string name = spelling(name_start, at_);
    const std::size_t index = function_body(line, is_method);
    if (is_generated_name(name)) {
      function_->name_generated_function(tokens_[name_start].text, index);
    } else {
      outline_[index].signs.name = name;
      outline_[index].signs.is_declared = true;
    }
    function_->add_step(Step::idle_statement, line, first, function_->here());
  }

  /// The source of the literal that stands from a token to here, if that is one.
  std::optional<std::string> literal_from(std::size_t first) const {
    const Token& last = tokens_[at_ - 1];
    if (at_ == first + 2 && tokens_[first].is("-") && last.kind == Token::Kind::number)
      return "-" + std::string(last.text);
    return at_ == first + 1 && is_literal(last) ? std::optional(std::string(last.text)) : std::nullopt;
  }

  void local_statement(std::size_t first, int line) {
    std::vector<Local> locals;
    std::vector<FileSyntax::Span> names;
    for (bool has_more = true; has_more; has_more = take_if(",")) {
      names.push_back({at_, at_ + 1});
      Local& local = locals.emplace_back(Local{.name = expect_name(role_of_locals()), .literal = "nil"});
      if (!take_if("<")) continue;
      local.is_constant = expect_name() == "const";
      expect(">");
    }
    const std::size_t head_end = function_->here();
    std::size_t count = 0;
    for (bool has_more = take_if("="); has_more; has_more = take_if(","), ++count) {
      const std::size_t start = at_;
      const bool is_named = count < locals.size() && !is_generated_name(locals[count].name);
      const std::size_t function = outline_.size();
      const Form form = assigned(count < names.size() ? names[count] : FileSyntax::Span(), false,
                                 [&] { return value(is_named ? std::string(locals[count].name) : ""); });
      if (count < locals.size()) locals[count].value = {start, at_};
      if (count < locals.size() && form == Form::function) locals[count].function = function;
      // What is no literal may give the values of all the rest.
      const std::optional<std::string> literal = literal_from(start);
      for (std::size_t i = count; i < locals.size(); ++i)
        locals[i].literal = i == count || !literal ? literal : "nil";
    }
    const bool is_idle =
        std::ranges::all_of(locals, [](const Local& local) { return local.literal.has_value(); });
    function_->add_step(is_idle ? Step::idle_statement : Step::statement, line, first, head_end);
    for (Local& local : locals) {
      Local& declared = function_->declare(local.name);
      declared.is_constant = local.is_constant;
      declared.literal = std::move(local.literal);
      declared.value = local.value;
      declared.function = local.function;
    }
  }

  void assignment_or_call(std::size_t first, int line) {
    std::vector<std::string> targets;
    std::vector<FileSyntax::Span> spans;
    const std::size_t mark = names_.mark();
    for (bool has_more = true; has_more; has_more = take_if(",")) {
      const std::size_t start = at_;
      const Form form = suffixed_expression();
      if (form == Form::call && targets.empty()) {
        function_->outline.steps.back().kind = Step::call_statement;
        return;
      }
      if (form != Form::name && form != Form::field) unexpected();
      if (form == Form::name) function_->assign_to(function_->here() - 1);
      targets.push_back(spelling(start, at_));
      spans.push_back({start, at_});
    }
    names_.in_statement(mark, "", 0);
    const std::size_t head_end = function_->here();
    expect("=");
    const std::size_t values = at_;
    std::size_t count = 0;
    for (; count == 0 || take_if(","); ++count) {
      const bool has_target = count < targets.size();
      assigned(has_target ? spans[count] : FileSyntax::Span(), false,
               [&] { return value(has_target ? targets[count] : ""); });
    }
    // A call gives the values of all the rest.
    for (; count < spans.size(); ++count) syntax_.assignments.push_back({spans[count], {values, at_}});
    function_->add_step(Step::statement, line, first, head_end);
  }

  /// From its parameters to its `end`. Returns its index.
  std::size_t function_body(int line, bool is_method) {
    FunctionBuilder* outer = function_;
    FunctionBuilder inner(outer, outline_.size());
    outline_.emplace_back();
    syntax_.parameters.emplace_back();
    const FileSyntax::Place outer_place = std::exchange(place_, {});
    const std::size_t start = at_;
    function_ = &inner;
    expect("(");
    // A method is the same as a function that names `self`.
    if (is_method) {
      inner.tokens.add({Token::Kind::name, inner.declare("self").name});
      if (!next().is(")")) inner.tokens.add({Token::Kind::symbol, ","});
    }
    for (bool has_more = !next().is(")"); has_more; has_more = take_if(",")) {
      if (!take_if("...")) syntax_.parameters[inner.index()].push_back(inner.declare(expect_name()).name);
    }
    expect(")");
    statements();
    expect("end");
    function_ = outer;
    place_ = outer_place;
    syntax_.places[start].end = at_ - 1;
    FunctionOutline& outline = outline_[inner.index()] = inner.finish();
    outline.line = line;
    outline.step = outer->outline.steps.size();
    outline.signs.branch = outer->branch;
    if (!outer_place.target.empty()) outline.signs.target = to_sign(Hash().add(outer_place.target).value());
    outline.signs.parent = static_cast<int>(outer->index());
    outer->add_inner(outline.signs);
    // What it uses of the outer function's locals is used here.
    outer->tokens.add({Token::Kind::keyword, "end"});
    return inner.index();
  }

  Form expression() {
    const Nested nested(*this);
    const std::size_t first = at_;
    for (;; take()) {
      while (is_one_of(next(), {"not", "-", "#", "~"})) take();
      const bool is_alone = at_ == first;
      const Form form = operand();
      if (!is_binary_operator(next())) return is_alone ? form : Form::other;
    }
  }

  Form operand() {
    if (next().is("function")) {
      names_.add(function_body(take().line, false));
      return Form::function;
    }
    if (next().is("{")) {
      constructor();
    } else if (is_literal(next()) || next().is("...")) {
      take();
    } else {
      return suffixed_expression();
    }
    return Form::other;
  }

  void use_name() {
    if (next().kind != Token::Kind::name) unexpected();
    // Such a function is known by where it is used, as if it stood there.
    if (const auto function = function_->generated_function(next().text)) names_.add(*function);
    pass(function_->use(next()));
  }

  Form suffixed_expression() {
    const std::size_t mark = names_.mark();
    const std::size_t first = function_->here();
    const int line = next().line;
    // The names since the last call or index, by which a callee is known.
    std::size_t callee = at_;
    Form form = next().is("(") ? Form::other : Form::name;
    if (take_if("(")) {
      expression();
      expect(")");
      callee = at_;
    } else {
      use_name();
    }
    for (;;) {
      if (take_if(".")) {
        expect_name(FileSyntax::field);
        form = Form::field;
      } else if (take_if("[")) {
        expression();
        expect("]");
        form = Form::field;
        callee = at_;
      } else if (is_one_of(next(), {":", "(", "{"}) || next().kind == Token::Kind::string) {
        if (take_if(":")) expect_name(FileSyntax::field);
        const std::size_t head_end = function_->here();
        const std::size_t name_end = at_;
        arguments();
        const std::size_t step = function_->add_step(Step::call, line, first, head_end);
        if (names_.mark() != mark)
          names_.in_call(mark, spelling(callee, name_end), function_->outline.steps[step].text);
        form = Form::call;
        callee = at_;
      } else {
        return form;
      }
    }
  }

  void arguments() {
    FileSyntax::Call call{tokens_[at_ - 1].kind == Token::Kind::name ? tokens_[at_ - 1].text : ""};
    call.token = at_;
    const FileSyntax::Place outer = place_;
    const auto argument = [&](auto read) {
      place_.callee = call.callee;
      place_.argument = static_cast<int>(call.arguments.size()) + 1;
      const std::size_t first = at_;
      read();
      call.arguments.push_back({first, at_});
    };
    if (next().is("{")) {
      argument([this] { constructor(); });
    } else if (next().kind == Token::Kind::string) {
      argument([this] { take(); });
    } else {
      expect("(");
      for (bool has_more = !next().is(")"); has_more; has_more = take_if(","))
        argument([this] { expression(); });
      expect(")");
    }
    place_ = outer;
    call.step = function_->outline.steps.size();
    syntax_.calls.push_back(std::move(call));
  }

  void constructor() {
    const std::size_t mark = names_.mark();
    // A sum of the fields that are no functions, so that another method or callback changes no setting.
    std::uint64_t setting = 0;
    std::string_view identity;
    const std::size_t start = at_;
    expect("{");
    while (!next().is("}")) {
      const std::size_t field_mark = names_.mark();
      const std::size_t first = function_->here();
      const std::size_t key = at_;
      const bool has_name = next().kind == Token::Kind::name && next(1).is("=");
      if (has_name) expect_name(FileSyntax::field);
      if (!has_name && take_if("[")) {
        expression();
        expect("]");
      }
      const std::size_t key_end = at_;
      if (key_end != key) expect("=");
      if (assigned({key, key_end}, true, [this] { return expression(); }) != Form::function)
        setting += function_->tokens.sign_from(first);
      const bool identifies =
          has_name && (tokens_[key].is("id") || (tokens_[key].is("name") && identity.empty()));
      if (identifies && at_ == key_end + 2 && is_literal(tokens_[at_ - 1]))
        identity = tokens_[at_ - 1].kind == Token::Kind::string ? tokens_[at_ - 1].contents()
                                                                : tokens_[at_ - 1].text;
      if (names_.mark() != field_mark)
        names_.in_field(field_mark, (has_name ? "." : "") + spelling(key, key_end));
      // Which separator it is, and whether the last field has one, is a matter of style.
      if (next().is("}")) break;
      if (!is_one_of(next(), {",", ";"})) unexpected();
      ++at_;
      if (!next().is("}")) function_->tokens.add({Token::Kind::symbol, ","});
    }
    syntax_.places[start].end = at_;
    expect("}");
    names_.in_constructor(mark, to_sign(setting), identity);
  }

  FileSyntax& syntax_;
  const std::vector<Token>& tokens_;
  /// What holds for the tokens that are being read.
  FileSyntax::Place place_;
  std::size_t at_ = 0;
  int depth_ = 0;
  std::uint32_t blocks_ = 0;
  Outline outline_;
  FunctionNames names_{outline_};
  FunctionBuilder* function_ = nullptr;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Outline read_outline(std::string_view text, FileSyntax* syntax) {
  FileSyntax unused;
  return Parser(text, syntax != nullptr ? *syntax : unused).run();
}

}  // namespace moonstate::detail
