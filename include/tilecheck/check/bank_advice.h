#pragma once

#include "tilecheck/check/bank_counter.h"

namespace tilecheck::check {

/// What one op did through one view, which may be kNoView.
struct BankSite {
  uint32_t op = 0;
  ViewId view = kNoView;
  const SiteTraffic *traffic = nullptr;
};

/// Finds a padding or a swizzle for a tile with conflicts, and tries it on the kept requests of every access to that
/// tile before it is given.
class BankAdviser {
public:
  /// The arguments must outlive it.
  BankAdviser(const Names &names, std::span<const BankSite> sites);
  BankAdviser(const BankAdviser &) = delete;
  BankAdviser &operator=(const BankAdviser &) = delete;
  ~BankAdviser();

  /// Gives the finding of a site with a conflict its help. Returns the elements to add to each declared row of its
  /// view, if that frees the tile of all conflicts, and else 0.
  int64_t advise(const BankSite &site, Finding &finding);

private:
  class Tile;

  Tile &tileOf(const BankSite &site);

  const Names &names;
  std::span<const BankSite> sites;
  std::vector<std::unique_ptr<Tile>> tiles;
};

} // namespace tilecheck::check
