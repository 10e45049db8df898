#include "text/answer_parser.h"

#include <algorithm>

#include "text/call_reader.h"
#include "text/text_stream.h"

namespace sixfold {
namespace {

constexpr std::string_view space = " \t\n\r";
constexpr size_t none = std::string_view::npos;

std::string_view trim_start(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(space), text.size()));
}
std::string_view trim_end(std::string_view text) { return text.substr(0, text.find_last_not_of(space) + 1); }

}  // namespace

AnswerParser::AnswerParser(const AnswerRules& rules, Listener& listener)
    : rules_(rules),
      listener_(listener),
      phase_(rules.thinking == AnswerRules::Thinking::begun ? Phase::thought : Phase::start),
      follows_mark_(phase_ == Phase::thought) {}

void AnswerParser::push(std::string_view piece) {
  if (rules_.thinking == AnswerRules::Thinking::unparsed) return give_text(piece);
  held_ += piece;
  advance();
}

void AnswerParser::finish() {
  is_at_end_ = true;
  advance();
}

void AnswerParser::advance() {
  for (Phase before = Phase::done; phase_ != before && phase_ != Phase::done;) {
    before = phase_;
    phase_ = phase_ == Phase::start     ? read_start()
             : phase_ == Phase::thought ? read_thought()
             : phase_ == Phase::text    ? read_text()
             : phase_ == Phase::calls   ? read_tool_calls()
                                        : read_closing_mark();
  }
}

AnswerParser::Phase AnswerParser::read_start() {
  const std::string_view rest = trim_start(held_);
  if (rules_.text_has_grammar && rules_.thinking == AnswerRules::Thinking::unlikely) return Phase::text;
  if (!rest.starts_with(thought_open))
    return thought_open.starts_with(rest) && !is_at_end_ ? Phase::start : Phase::text;
  held_.erase(0, held_.size() - rest.size() + thought_open.size());
  follows_mark_ = true;
  return Phase::thought;
}

AnswerParser::Phase AnswerParser::read_thought() {
  drop_space();
  const size_t end = held_.find(thought_close);
  const std::string_view piece =
      trim_end(std::string_view(held_).substr(0, end != none ? end : certain_length(thought_close)));
  if (!piece.empty()) listener_.on_reasoning(piece);
  held_.erase(0, end != none ? end + thought_close.size() : piece.size());
  if (end == none) return Phase::thought;
  follows_mark_ = true;
  return Phase::text;
}

AnswerParser::Phase AnswerParser::read_text() {
  drop_space();
  const std::string_view held = held_, open = rules_.format.open, sign = open.empty() ? "{" : open;
  const bool only_first = open.empty() || rules_.text_has_grammar;
  size_t start = none, length = held.size();
  if (!rules_.tools.empty() && !(only_first && has_text_)) {
    const size_t found = held.find(sign);
    if (found != none && (!only_first || trim_start(held).starts_with(sign))) start = found;
    length = start != none ? start : certain_length(sign);
    if (start != none || !is_at_end_) length = trim_end(held.substr(0, length)).size();
  }
  if (!rules_.must_call) give_text(held.substr(0, length));  // Else it is a mark that was cut short.
  held_.erase(0, start != none ? start + open.size() : length);
  return start != none ? Phase::calls : Phase::text;
}

AnswerParser::Phase AnswerParser::read_tool_calls() {
  ReadCalls read = read_calls(rules_.format, rules_.tools, held_);
  // With no mark, only its name tells a call from an answer in JSON.
  if (rules_.format.open.empty() && !read.calls.empty() &&
      std::ranges::count(rules_.tools, read.calls[0].name, &Tool::name) == 0)
    read = {.state = ReadCalls::State::broken};
  if (rules_.one_call && read.calls.size() > 1) read.calls.resize(1);
  for (size_t index = 0; index < read.calls.size(); ++index) {
    const bool is_new = index == given_.size();
    if (is_new) given_.push_back(0);
    ToolCall& piece = read.calls[index];
    piece.arguments.erase(0, given_[index]);
    given_[index] += piece.arguments.size();
    if (is_new || !piece.arguments.empty()) listener_.on_tool_call(earlier_calls_ + index, piece);
  }
  if (read.state == ReadCalls::State::open && !is_at_end_ && !(rules_.one_call && read.whole_calls > 0))
    return Phase::calls;
  if (given_.empty() && read.state == ReadCalls::State::open && (rules_.must_call || earlier_calls_ > 0))
    return Phase::done;  // It was cut short before its name.
  if (given_.empty() && read.state != ReadCalls::State::whole) {
    give_text(rules_.format.open);  // It was no call after all.
    has_text_ = true;
    return Phase::text;
  }
  if (rules_.one_call && !given_.empty()) return Phase::done;
  earlier_calls_ += given_.size();
  given_.clear();
  held_.erase(0, read.length);
  return read.state == ReadCalls::State::whole ? Phase::after_calls : Phase::after_broken_calls;
}

AnswerParser::Phase AnswerParser::read_closing_mark() {
  const std::string_view close = rules_.format.close;
  const size_t start = phase_ == Phase::after_calls ? held_.size() - trim_start(held_).size()
                       : close.empty()              ? none
                                                    : held_.find(close);
  if (start == none) return phase_;
  const std::string_view rest = std::string_view(held_).substr(start);
  if (rest.size() < close.size() && close.starts_with(rest)) return phase_;
  if (!close.empty() && rest.starts_with(close)) held_.erase(0, start + close.size());
  follows_mark_ = true;
  return Phase::text;
}

size_t AnswerParser::certain_length(std::string_view mark) const {
  return is_at_end_ ? held_.size() : start_of_partial_match(held_, mark);
}

void AnswerParser::drop_space() {
  if (!follows_mark_) return;
  // A grammar's own spaces stay. Calls with no marks may have semicolons between them.
  const std::string_view gap = earlier_calls_ > 0 && rules_.format.open.empty() ? " \t\n\r;"
                               : rules_.text_has_grammar                        ? "\n"
                                                                                : space;
  held_.erase(0, held_.find_first_not_of(gap));
  follows_mark_ = held_.empty();
}

void AnswerParser::give_text(std::string_view piece) {
  if (piece.empty()) return;
  has_text_ = true;
  listener_.on_text(piece);
}

}  // namespace sixfold
