#include "models/term_rules.hpp"

#include <stdexcept>

namespace leapfit {
namespace {

constexpr int kWordBits = 64;

}  // namespace

TermRules::TermRules(Index design, bool intercept, std::vector<Term> terms)
    : terms_(std::move(terms)), term_of_(design, -1) {
  if (terms_.empty()) {
    terms_.reserve(design);
    for (Index column = intercept; column < design; ++column) {
      terms_.push_back({{Indices{column}}});
    }
  }
  for (int term = 0; term < count(); ++term) {
    for (const Indices& coding : terms_[term].codings) {
      for (const Index column : coding) term_of_.at(column) = term;
    }
  }
  sort_by_needs();
  close_needs();
  apply_roles();
}

// Kahn's topological sort, from the terms that no other needs.
void TermRules::sort_by_needs() {
  std::vector<int> dependents(count());
  for (const Term& term : terms_) {
    for (const Index needed : term.needs) ++dependents.at(needed);
  }
  is_needed_.assign(dependents.begin(), dependents.end());
  for (int term = count() - 1; term >= 0; --term) {
    if (dependents[term] == 0) needs_first_.push_back(term);
  }
  for (Index next = 0; next < length(needs_first_); ++next) {
    for (const Index needed : terms_[needs_first_[next]].needs) {
      --dependents[needed];
      if (dependents[needed] == 0) needs_first_.push_back(static_cast<int>(needed));
    }
  }
  if (length(needs_first_) < count()) throw std::invalid_argument("requires goes round in a circle");
  std::reverse(needs_first_.begin(), needs_first_.end());
}

void TermRules::close_needs() {
  all_needs_.resize(count());
  for (const int term : needs_first_) {
    std::vector<std::uint64_t>& bits = all_needs_[term];
    for (const Index needed : terms_[term].needs) {
      bits.resize(count() / kWordBits + 1);
      bits[needed / kWordBits] |= std::uint64_t{1} << needed % kWordBits;
      for (Index word = 0; word < length(all_needs_[needed]); ++word) bits[word] |= all_needs_[needed][word];
    }
  }
}

void TermRules::apply_roles() {
  for (auto term = needs_first_.rbegin(); term != needs_first_.rend(); ++term) {
    if (!is_forced(*term)) continue;
    for (const Index needed : terms_[*term].needs) {
      if (terms_[needed].role == Term::Role::forced_out) {
        throw std::invalid_argument("force_out has a term that force_in needs");
      }
      terms_[needed].role = Term::Role::forced_in;
    }
  }
  for (int term = 0; term < count(); ++term) {
    if (is_forced(term)) forced_.push_back(term);
    if (terms_[term].role == Term::Role::free) free_.push_back(term);
    recoded_ |= terms_[term].codings.size() > 1;
  }
  for (const int term : free_) {
    for (const Index needed : terms_[term].needs) hierarchical_ |= !is_forced(static_cast<int>(needed));
  }
  remove_orphans(forced_, free_);
  for (const int term : free_) grouped_ |= width(term) > 1;
}

Indices TermRules::widest_columns(const Terms& terms) const {
  Indices columns;
  columns.reserve(terms.size());
  for (const int term : terms) {
    const Indices& own = widest_columns(term);
    columns.insert(columns.end(), own.begin(), own.end());
  }
  return columns;
}

const Indices& TermRules::columns_in(int term, const Terms& model) const {
  const std::vector<Indices>& switches = terms_[term].switches;
  const auto is_in = [&](Index other) { return contains(model, other); };
  Index coding = 0;
  for (Index i = 0; i < length(switches); ++i) {
    if (std::none_of(switches[i].begin(), switches[i].end(), is_in)) coding |= Index{1} << i;
  }
  return terms_[term].codings.at(coding);
}

Indices TermRules::columns_of(const Terms& model) const {
  Indices columns;
  columns.reserve(model.size() + 1);
  for (const int term : model) {
    const Indices& own = columns_in(term, model);
    columns.insert(columns.end(), own.begin(), own.end());
  }
  return columns;
}

bool TermRules::brings(int term, int other) const {
  const std::vector<std::uint64_t>& bits = all_needs_[term];
  return term == other || (!bits.empty() && (bits[other / kWordBits] >> other % kWordBits & 1));
}

std::vector<bool> TermRules::flags_of(const Terms& terms) const {
  std::vector<bool> flags(count());
  for (const int term : terms) flags[term] = true;
  return flags;
}

std::vector<bool> TermRules::needed_by(const Terms& terms) const {
  std::vector<bool> flags(count());
  for (const int term : terms) {
    for (const Index needed : terms_[term].needs) flags[needed] = true;
  }
  return flags;
}

bool TermRules::has_needs(const Terms& model) const {
  Terms kept = model;
  remove_orphans({}, kept);
  return kept.size() == model.size();
}

Terms TermRules::droppable(const Terms& model) const {
  const std::vector<bool> needed = needed_by(model);
  Terms terms;
  for (const int term : model) {
    if (!needed[term] && !is_forced(term)) terms.push_back(term);
  }
  return terms;
}

void TermRules::remove_orphans(const Terms& fixed, Terms& free) const {
  if (!hierarchical_) return;
  std::vector<bool> present = flags_of(joined(fixed, free));
  for (const int term : needs_first_) {
    for (const Index needed : terms_[term].needs) present[term] = present[term] && present[needed];
  }
  free.erase(std::remove_if(free.begin(), free.end(), [&](int term) { return !present[term]; }), free.end());
}

}  // namespace leapfit
