#include "media/english_text.h"

#include <algorithm>

#include "base/strings.h"
#include "media/english_numbers.h"
#include "media/sentences.h"
#include "media/unicode.h"

namespace sixfold {
namespace {

using Form = EnglishWord::Form;

constexpr std::pair<char32_t, std::string_view> symbols[] = {{'&', "and"},         {'+', "plus"},
                                                             {'=', "equals"},      {'@', "at"},
                                                             {'#', "hash"},        {'%', "percent"},
                                                             {'/', "slash"},       {'\\', "backslash"},
                                                             {'~', "tilde"},       {'$', "dollar"},
                                                             {U'£', "pound"},      {U'€', "euros"},
                                                             {U'¥', "yen"},        {U'¢', "cents"},
                                                             {U'°', "degrees"},    {U'©', "copyright"},
                                                             {U'®', "registered"}, {U'™', "trade mark"},
                                                             {U'§', "section"},    {U'×', "times"},
                                                             {U'÷', "divided by"}, {U'±', "plus or minus"},
                                                             {U'−', "minus"},      {U'½', "a half"},
                                                             {U'¼', "a quarter"},  {U'¾', "three quarters"},
                                                             {U'²', "squared"},    {U'³', "cubed"}};
constexpr std::u32string_view silent_symbols = U"<>|^`´";

// Letters that Unicode does not take apart.
constexpr std::pair<char32_t, std::string_view> odd_letters[] = {
    {U'ß', "ss"}, {U'æ', "ae"}, {U'œ', "oe"}, {U'ø', "o"},  {U'ł', "l"},  {U'đ', "d"},   {U'ð', "th"},
    {U'þ', "th"}, {U'ı', "i"},  {U'ﬁ', "fi"}, {U'ﬂ', "fl"}, {U'ﬀ', "ff"}, {U'ﬃ', "ffi"}, {U'ﬄ', "ffl"}};

// Those that are never words, and those that count only with their dot.
constexpr std::pair<std::string_view, std::string_view> abbreviations[] = {
    {"mr", "mister"},       {"mrs", "missus"},      {"dr", "doctor"},
    {"jr", "junior"},       {"sr", "senior"},       {"mt", "mount"},
    {"ltd", "limited"},     {"vs", "versus"},       {"etc", "etcetera"},
    {"e.g", "for example"}, {"dept", "department"}, {"blvd", "boulevard"},
    {"sgt", "sergeant"},    {"capt", "captain"},    {"approx", "approximately"},
    {"prof.", "professor"}, {"rev.", "reverend"},   {"gen.", "general"},
    {"col.", "colonel"},    {"lt.", "lieutenant"},  {"gov.", "governor"},
    {"sen.", "senator"},    {"ave.", "avenue"},     {"rd.", "road"},
    {"bros.", "brothers"},  {"vol.", "volume"},     {"jan.", "january"},
    {"feb.", "february"},   {"apr.", "april"},      {"aug.", "august"},
    {"sep.", "september"},  {"sept.", "september"}, {"oct.", "october"},
    {"nov.", "november"},   {"dec.", "december"}};

constexpr std::u32string_view roman_numerals[] = {U"II",  U"III",  U"IV",    U"V",   U"VI",   U"VII", U"VIII",
                                                  U"IX",  U"X",    U"XI",    U"XII", U"XIII", U"XIV", U"XV",
                                                  U"XVI", U"XVII", U"XVIII", U"XIX", U"XX",   U"XXI"};

template <class Table, class Key>
std::string_view look_up(const Table& table, const Key& key) {
  for (const auto& [from, to] : table)
    if (from == key) return to;
  return {};
}

bool is_apostrophe(char32_t code) { return code == '\'' || code == U'’'; }
bool is_word_character(char32_t code) { return is_letter(code) || is_digit(code); }

// In a to z. Empty if the word is of another script.
std::string plain_spelling(std::u32string_view word) {
  std::string out;
  for (const char32_t code : decompose(word)) {
    const char32_t lower = is_apostrophe(code) ? '\'' : lower_case_of(code);
    if (lower < 0x80)
      out += static_cast<char>(lower);
    else if (const std::string_view letters = look_up(odd_letters, lower); !letters.empty())
      out += letters;
    else if (kind_of(code) != CharacterKind::mark && code != U'\u00AD')
      return {};
  }
  return out;
}

bool is_in_capitals(std::u32string_view word) {
  return std::ranges::count_if(word, is_upper) > 1 && std::ranges::none_of(word, is_lower);
}

class SentenceReader {
 public:
  SentenceReader(std::u32string_view text, bool is_british, std::vector<EnglishClause>& clauses,
                 std::set<std::u32string>& unsaid)
      : text_(text), is_british_(is_british), clauses_(clauses), unsaid_(unsaid) {}

  void read() {
    is_shouted_ = is_in_capitals(text_) && std::ranges::any_of(trim(text_), is_space);
    while (at_ < text_.size()) {
      const bool is_dot_after_word = peek(0) == '.' && (is_word_character(peek(-1)) || peek(-1) == '.');
      if (const size_t taken = is_dot_after_word ? 0 : read_number(text_.substr(at_), is_british_, words_))
        at_ += taken;
      else if (is_letter(peek(0)) && kind_of(peek(0)) != CharacterKind::mark)
        read_word();
      else if (!read_clause_end())
        read_symbol();
    }
    end_clause(unmarked_sentence_end);
  }

 private:
  char32_t peek(ptrdiff_t ahead) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : 0; }

  // The first character from here on that is no space or closing quote. 0 at the end.
  char32_t next_solid(ptrdiff_t ahead) const {
    while (peek(ahead) != 0 && (is_space(peek(ahead)) || is_closer(peek(ahead)))) ++ahead;
    return peek(ahead);
  }

  void end_clause(ClauseEnd end) {
    clauses_.push_back({std::u32string(text_.substr(start_, at_ - start_)), std::move(words_), end});
    words_.clear();
    start_ = at_;
  }

  bool read_clause_end() {
    if (words_.empty() || !clause_end_of(peek(0))) return false;
    ptrdiff_t length = 1;
    while (is_among(peek(0), U".?!") && is_among(peek(length), peek(0) == '.' ? U"." : U"?!")) ++length;
    ClauseEnd end = *clause_end_of(text_.substr(at_, length));
    const bool is_spaced = is_space(peek(length)) || is_closer(peek(length));
    // The splitter has judged the dots, so one that is not last belongs to an abbreviation.
    if (end.mark == U"." && next_solid(length) != 0 && !is_closer(peek(length))) return false;
    if (!end.mark.empty() && !is_spaced) return false;
    if (end.mark.empty() && !end.ends_sentence) end.mark = U" ";
    at_ += length;
    end_clause(end);
    return true;
  }

  // As in "**-5**" and "x=-5", but not "**GPT**-4".
  bool can_start_number() const {
    ptrdiff_t back = -1;
    while (is_among(peek(back), U"*_`\"'“‘")) --back;
    return is_space(peek(back)) || is_among(peek(back), U"([{=<>~,:");
  }

  void read_symbol() {
    const char32_t code = peek(0);
    const CharacterKind kind = kind_of(code);
    const bool is_before_number = is_digit(peek(1)) || (is_among(peek(1), U"$£€.") && is_digit(peek(2)));
    const ptrdiff_t gap = is_space(peek(-1)) ? 2 : 1;
    if (is_among(code, U"-–") && is_before_number && is_digit(peek(-1)))
      add_words(words_, code == '-' ? "dash" : "to");
    else if (is_among(code, U"-–") && is_before_number && can_start_number())
      add_words(words_, "minus");
    else if (code == '*' && peek(-1) != '\n' && is_digit(peek(-gap)) && is_digit(peek(gap)))
      add_words(words_, "times");
    else if (code == '.' && is_word_character(peek(-1)) && is_lower(peek(1)))
      add_words(words_, "dot");
    else if (code == '.' && is_letter(peek(-1)) && is_digit(peek(1)))
      add_words(words_, "point");
    else if (const std::string_view name = look_up(symbols, code); !name.empty())
      add_words(words_, name);
    else if ((kind == CharacterKind::symbol || kind == CharacterKind::digit) &&
             !is_among(code, silent_symbols))
      unsaid_.insert({code});
    ++at_;
  }

  // "U.S.A" without its last dot, as "usa".
  bool read_initials() {
    ptrdiff_t length = 1;
    while (peek(length) == '.' && is_letter(peek(length + 1)) && !is_letter(peek(length + 2))) length += 2;
    std::string letters = plain_spelling(text_.substr(at_, length));
    if (length == 1 || letters.empty()) return false;
    at_ += length;
    if (const std::string_view phrase = look_up(abbreviations, letters); !phrase.empty()) {
      add_words(words_, phrase);
    } else {
      std::erase(letters, '.');
      words_.push_back({letters, Form::letters});
    }
    return true;
  }

  // Whether a new word starts inside a run of letters, as in "camelCase" and "HTMLParser", but not "CPUs".
  bool is_hump() const {
    if (!is_upper(peek(0))) return false;
    if (is_lower(peek(-1))) return !(peek(-1) == 'c' && peek(-2) == 'M');
    return is_upper(peek(-1)) && is_lower(peek(1)) && is_lower(peek(2));
  }

  void read_word() {
    if (read_initials()) return;
    const size_t from = at_;
    const bool is_joined = !words_.empty() && peek(-1) == '-' && is_letter(peek(-2));
    const bool follows_digit = is_digit(peek(-1));
    const auto goes_on = [&] {
      if (is_apostrophe(peek(0)) || peek(0) == U'\u00AD') return is_letter(peek(1));
      return is_letter(peek(0)) && !is_hump();
    };
    for (++at_; goes_on();) ++at_;
    const std::u32string_view word = text_.substr(from, at_ - from);
    const std::string spelling = plain_spelling(word);
    if (spelling.empty()) {
      unsaid_.emplace(word);
    } else if (const std::string_view phrase = expansion_of(word, spelling); !phrase.empty()) {
      add_words(words_, phrase);
    } else if (const auto* roman = std::ranges::find(roman_numerals, word);
               roman != std::end(roman_numerals) && word.size() > 1) {
      read_number(to_code_points(cat(roman - roman_numerals + 2)), is_british_, words_);
    } else if (word.ends_with('s') && is_in_capitals(word.substr(0, word.size() - 1))) {
      const size_t ending = spelling.ends_with("'s") ? 2 : 1;
      words_.push_back({spelling.substr(0, spelling.size() - ending), Form::capitals, is_joined, true});
    } else {
      words_.push_back({spelling, form_of(word, follows_digit), is_joined});
    }
  }

  std::string_view expansion_of(std::u32string_view word, const std::string& spelling) const {
    const bool has_dot = peek(0) == '.';
    if (is_in_capitals(word) && !has_dot && !is_shouted_) return {};
    if (word == U"ms" && (is_digit(peek(-3)) || is_digit(peek(-4)))) return "milliseconds";
    if (spelling == "st") return is_upper(next_solid(has_dot)) ? "saint" : "street";
    if (spelling == "no" && is_upper(word[0]) && has_dot && is_digit(next_solid(1))) return "number";
    const std::string_view phrase = look_up(abbreviations, spelling);
    return phrase.empty() && has_dot && is_upper(word[0]) ? look_up(abbreviations, spelling + '.') : phrase;
  }

  Form form_of(std::u32string_view word, bool follows_digit) const {
    if (word == U"A" || word == U"a") {  // The article stands before a word, and is small inside a sentence.
      const bool is_article =
          is_space(peek(0)) && !follows_digit && (word == U"a" || words_.empty() || is_shouted_);
      return is_article || peek(0) == '-' ? Form::plain : Form::letters;
    }
    return !is_in_capitals(word) ? Form::plain : is_shouted_ ? Form::shouted : Form::capitals;
  }

  std::u32string_view text_;
  bool is_british_;
  std::vector<EnglishClause>& clauses_;
  std::set<std::u32string>& unsaid_;
  bool is_shouted_ = false;
  size_t start_ = 0;  // Of the clause.
  size_t at_ = 0;
  std::vector<EnglishWord> words_;
};

}  // namespace

void add_words(std::vector<EnglishWord>& words, std::string_view phrase) {
  for (size_t from = 0, to = 0; from < phrase.size(); from = to + 1) {
    to = std::min(phrase.find(' ', from), phrase.size());
    words.push_back({std::string(phrase.substr(from, to - from))});
  }
}

std::vector<EnglishClause> normalise_english(std::u32string_view text, bool is_british,
                                             std::set<std::u32string>& unsaid) {
  std::vector<EnglishClause> clauses;
  const auto read = [&](const std::string& sentence) {
    SentenceReader(to_code_points(sentence), is_british, clauses, unsaid).read();
  };
  SentenceSplitter splitter;
  splitter.push(to_utf8(text));
  while (const std::optional<std::string> sentence = splitter.next()) read(*sentence);
  read(splitter.rest());
  return clauses;
}

}  // namespace sixfold
