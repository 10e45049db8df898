#include "media/english.h"

#include <algorithm>
#include <span>

#include "media/english_accent.h"
#include "media/english_spelling.h"
#include "media/english_text.h"
#include "media/english_words.h"
#include "media/unicode.h"

namespace sixfold {
namespace {

using Form = EnglishWord::Form;

// Words of grammar, which have no stress in a sentence or only a light one. Those of the last list take a
// full one at the end of a clause.
constexpr std::string_view unstressed =
    "a am an and are as at be by can could for from had has have he her his i if in is it its may my of or "
    "shall she than that the their them there these they this those to was we were will with would you your "
    "i'm i'd i'll i've it's he's she's we're we've we'll you're you've you'll they're they've there's that's";
constexpr std::string_view lightly_stressed =
    "about across among any been before being between but down go going having him how into made make me "
    "might must "
    "not on onto our over should so some though through under until up upon us what when where which while "
    "who why "
    "without";
constexpr std::string_view stressed_when_last =
    "about across among any before being between but down go going having how made make might not on over so "
    "some "
    "though through under until up upon while who why without am are be can could had has have is "
    "may must shall should that these this those was were will would";

struct WeakForm {
  std::string_view word;
  std::u32string_view british, american;
  bool is_final_too = true;
};
constexpr WeakForm weak_forms[] = {{"a", U"ɐ", U"ɐ"},
                                   {"an", U"ɐn", U"ɐn"},
                                   {"and", U"and", U"ænd"},
                                   {"the", U"ðə", U"ðə"},
                                   {"to", U"tə", U"tə", false},
                                   {"of", U"ɒv", U"ʌv"},
                                   {"from", U"fɹɒm", U"fɹʌm"},
                                   {"was", U"wɒz", U"wʌz", false},
                                   {"than", U"ðɐn", U"ðɐn"},
                                   {"has", U"hɐz", U"hɐz", false},
                                   {"her", U"hɜː", U"hɜː"},
                                   {"were", U"wɜː", U"wɜː", false},
                                   {"with", U"wɪð", U"wɪð"},
                                   {"your", U"jɔː", U"jʊɹ"},
                                   {"into", U"ˌɪntʊ", U"ˌɪntʊ"},
                                   {"been", U"bˌiːn", U"bˌɪn"},
                                   {"on", U"ɒn", U"ɔn", false},
                                   {"because", U"bɪkˈɒz", U"bɪkˈʌz"}};

// Words whose sound depends on their use. The verb is taken after one of `before_verbs`.
struct Homograph {
  std::string_view word, verb, other;
};
constexpr std::string_view before_verbs =
    "to i you we they will would shall should can could may might must not don't doesn't didn't can't won't "
    "please let's who";
constexpr Homograph homographs[] = {{"close", "K L OW1 Z", "K L OW1 S"},
                                    {"use", "Y UW1 Z", "Y UW1 S"},
                                    {"wind", "W AY1 N D", "W IH1 N D"},
                                    {"tear", "T EH1 R", "T IH1 R"},
                                    {"record", "R IH K AO1 R D", "R EH1 K ER D"},
                                    {"present", "P R IH Z EH1 N T", "P R EH1 Z AH N T"},
                                    {"object", "AH B JH EH1 K T", "AA1 B JH EH K T"},
                                    {"project", "P R AH JH EH1 K T", "P R AA1 JH EH K T"},
                                    {"subject", "S AH B JH EH1 K T", "S AH1 B JH EH K T"},
                                    {"permit", "P ER M IH1 T", "P ER1 M IH T"},
                                    {"conduct", "K AH N D AH1 K T", "K AA1 N D AH2 K T"},
                                    {"contract", "K AH N T R AE1 K T", "K AA1 N T R AE K T"},
                                    {"desert", "D IH Z ER1 T", "D EH1 Z ER T"},
                                    {"increase", "IH N K R IY1 S", "IH1 N K R IY2 S"},
                                    {"excuse", "IH K S K Y UW1 Z", "IH K S K Y UW1 S"},
                                    {"separate", "S EH1 P ER EY2 T", "S EH1 P R AH T"},
                                    {"estimate", "EH1 S T IH M EY2 T", "EH1 S T IH M AH T"}};

// Empty unless the word's neighbours choose its sound.
std::string_view homograph_in(std::string_view before, std::string_view word, std::string_view after) {
  if (word == "read")
    return is_listed(before, "has have had was were is are be been he she i've") ? "R EH1 D" : "R IY1 D";
  if (word == "live" && is_listed(before, "a the is was are went")) return "L AY1 V";
  if (word == "lives") return is_listed(before, "their our your the many of") ? "L AY1 V Z" : "L IH1 V Z";
  const auto* found = std::ranges::find(homographs, word, &Homograph::word);
  if (found == std::end(homographs)) return {};
  const bool has_object = is_listed(after, "the a an your my this it me them");
  return is_listed(before, before_verbs) || has_object ? found->verb : found->other;
}

bool starts_with_vowel(std::u32string_view ipa) {
  return !ipa.empty() && is_among(ipa[0], U"ˈˌaæɐɑɒeəɚɛɜiɪoɔuʊʌ");
}

class English final : public Pronouncer {
 public:
  English(const Path& lexicon, bool is_british) : lexicon_(lexicon), is_british_(is_british) {}

  std::vector<Clause> read(std::u32string_view text, std::set<std::u32string>& unsaid) const override {
    std::vector<Clause> clauses;
    for (EnglishClause& clause : normalise_english(text, is_british_, unsaid)) {
      if (clause.words.empty() && !clauses.empty()) {  // Such as a closing quote.
        clauses.back().text += clause.text;
        clauses.back().ends_sentence |= clause.end.ends_sentence;
        continue;
      }
      std::u32string phonemes = say_clause(clause.words);
      phonemes += clause.end.mark;
      clauses.push_back({std::move(clause.text), std::move(phonemes), clause.end.ends_sentence});
    }
    return clauses;
  }

 private:
  std::u32string say_clause(std::span<const EnglishWord> words) const {
    std::vector<std::u32string> said(words.size());
    for (size_t i = 0; i < words.size(); ++i) said[i] = say_word(words, i);
    const auto is_stressed = [](const std::u32string& word) { return word.find(U'ˈ') != word.npos; };
    if (!words.empty() && std::ranges::none_of(said, is_stressed))
      said.back() = say_in_full(words.back().spelling);

    std::u32string out;
    for (size_t i = 0; i < words.size(); ++i) {
      if (i + 1 < words.size() && starts_with_vowel(said[i + 1])) {
        if (said[i] == U"ðə")
          said[i] = U"ðɪʲ";
        else if (said[i] == U"tə")
          said[i] = U"tʊ";
        else if (said[i] != U"ɐ")
          link_to_vowel(said[i], is_british_);
      }
      const bool leans = i > 0 && words[i].spelling == "the" &&
                         is_listed(words[i - 1].spelling, "in of on from for that with");
      if (i > 0 && !words[i].is_joined && !leans) out += ' ';
      out += said[i];
    }
    return out;
  }

  std::u32string say_in_full(std::string_view word) const {
    return to_ipa(pronounce(word, lexicon_, is_british_), word, is_british_);
  }

  std::u32string say_word(std::span<const EnglishWord> words, size_t at) const {
    const std::string_view word = words[at].spelling;
    const Form form = words[at].form;
    if (form == Form::letters || form == Form::capitals || (form == Form::shouted && !lexicon_.find(word))) {
      const bool is_spelled = form == Form::letters || is_spelled_out(word, lexicon_);
      const Sounds sounds =
          is_spelled ? spell_out(word, is_british_) : pronounce(word, lexicon_, is_british_);
      return to_ipa(words[at].has_s ? with_s(sounds) : sounds, is_spelled ? "" : word, is_british_);
    }
    if (form == Form::weak && word == "and") return U"ən";

    const bool is_last = at + 1 == words.size();
    const std::string_view before = at > 0 ? std::string_view(words[at - 1].spelling) : "";
    const std::string_view after = is_last ? "" : std::string_view(words[at + 1].spelling);
    if (const std::string_view sounds = homograph_in(before, word, after); !sounds.empty())
      return to_ipa(parse_sounds(sounds), word, is_british_);
    if (is_last && is_listed(word, stressed_when_last)) return say_in_full(word);
    if (const auto* weak = std::ranges::find(weak_forms, word, &WeakForm::word);
        weak != std::end(weak_forms) && (weak->is_final_too || !is_last))
      return std::u32string(is_british_ ? weak->british : weak->american);

    std::u32string ipa = say_in_full(word);
    if (is_listed(word, lightly_stressed)) std::ranges::replace(ipa, U'ˈ', U'ˌ');
    if (form == Form::weak || is_listed(word, unstressed)) std::erase(ipa, U'ˈ');
    return ipa;
  }

  LexiconFile lexicon_;
  bool is_british_;
};

}  // namespace

std::shared_ptr<const Pronouncer> open_english(const Path& lexicon, std::string_view espeak_voice) {
  return std::make_shared<English>(lexicon, !espeak_voice.starts_with("en-us"));
}

}  // namespace sixfold
