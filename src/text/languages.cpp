#include "text/languages.h"

#include "base/strings.h"

namespace sixfold {
namespace {

// Names in English, and those codes of ISO 639 for which the speech models have another.
constexpr std::string_view codes =
    ", afrikaans=af, albanian=sq, amharic=am, arabic=ar, armenian=hy, assamese=as, azerbaijani=az, "
    "bashkir=ba, basque=eu, belarusian=be, bengali=bn, bosnian=bs, breton=br, bulgarian=bg, burmese=my, "
    "cantonese=yue, castilian=es, catalan=ca, chinese=zh, croatian=hr, czech=cs, danish=da, dutch=nl, "
    "english=en, estonian=et, faroese=fo, farsi=fa, fil=tl, filipino=tl, finnish=fi, flemish=nl, french=fr, "
    "galician=gl, georgian=ka, german=de, greek=el, gujarati=gu, haitian creole=ht, haitian=ht, hausa=ha, "
    "hawaiian=haw, hebrew=he, hindi=hi, hungarian=hu, icelandic=is, indonesian=id, italian=it, japanese=ja, "
    "javanese=jw, jv=jw, kannada=kn, kazakh=kk, khmer=km, korean=ko, lao=lo, latin=la, latvian=lv, "
    "letzeburgesch=lb, lingala=ln, lithuanian=lt, luxembourgish=lb, macedonian=mk, malagasy=mg, malay=ms, "
    "malayalam=ml, maltese=mt, mandarin=zh, maori=mi, marathi=mr, moldavian=ro, moldovan=ro, mongolian=mn, "
    "myanmar=my, nb=no, nepali=ne, norwegian=no, nynorsk=nn, occitan=oc, panjabi=pa, pashto=ps, persian=fa, "
    "polish=pl, portuguese=pt, punjabi=pa, pushto=ps, romanian=ro, russian=ru, sanskrit=sa, serbian=sr, "
    "shona=sn, sindhi=sd, sinhala=si, sinhalese=si, slovak=sk, slovenian=sl, somali=so, spanish=es, "
    "sundanese=su, swahili=sw, swedish=sv, tagalog=tl, tajik=tg, tamil=ta, tatar=tt, telugu=te, thai=th, "
    "tibetan=bo, turkish=tr, turkmen=tk, ukrainian=uk, urdu=ur, uzbek=uz, valencian=ca, vietnamese=vi, "
    "welsh=cy, yiddish=yi, yoruba=yo, ";

}  // namespace

std::string language_code(std::string_view name) {
  if (name.starts_with("<|") && name.ends_with("|>")) name = name.substr(2, name.size() - 4);
  std::string plain = to_lower(name.substr(0, name.find_first_of("-_")));
  const std::string key = cat(", ", plain, "=");
  const size_t found = codes.find(key);
  if (found == std::string_view::npos) return plain;
  const std::string_view rest = codes.substr(found + key.size());
  return std::string(rest.substr(0, rest.find(',')));
}

}  // namespace sixfold
