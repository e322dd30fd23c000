#pragma once

#include <map>
#include <string>
#include <vector>

#include <whereon/tensor.hpp>

namespace whereon {

/// A numeric tensor's numbers.
std::vector<double> reals_of(const Tensor& tensor);

/// Divides an output where some of its values are far smaller than others, such as scores beside
/// coordinates, or logits beside masked ones. Judged together, the large would hide the small.
class Parts {
 public:
  struct Part {
    /// The root mean square and the largest magnitude of the reference there.
    double size = 0;
    double largest = 0;
    /// It has too few values other than zero to have a size, so it counts as being of size 1.
    bool is_blank = false;
    /// It is some of the places along the last axis.
    bool divides_vectors = false;
  };

  /// From the reference's numeric tensors, as many as there are cases.
  explicit Parts(std::vector<Tensor> references);

  /// None for an output that is all of one size.
  const std::vector<Part>& all() const { return parts_; }
  /// For each way in which that reference is divided, the part that each of its numbers is in.
  std::vector<std::vector<std::size_t>> places_in(std::size_t reference) const;

 private:
  struct Slice {
    double count = 0;
    double nonzero = 0;
    double sum = 0;
    double squares = 0;
    double least = 0;
    double most = 0;
    std::size_t part = 0;

    void add(double value);
    void add(const Slice& other);
    double size() const;
    double spread() const;
    double largest() const;
  };
  /// One way to slice the references: along an axis, into runs of neighbours, or by magnitude.
  struct Way {
    std::vector<Slice> slices{};
    bool is_divided = false;
  };
  /// The rank, the axis and its length; for the other two ways, a negative rank.
  using Key = std::array<std::int64_t, 3>;

  template <class Visit>
  void for_each_way(std::size_t reference, const std::vector<double>& values,
                    const Visit& visit) const;
  void divide(const Key& key, Way& way);
  static bool lies_apart(const Slice& above, const Slice& first, const Slice& rest,
                         std::size_t slices);

  std::vector<Tensor> references_;
  /// For each reference, the number of runs before its own.
  std::vector<std::size_t> first_runs_{0};
  std::map<Key, Way> ways_;
  std::vector<Part> parts_;
};

}  // namespace whereon
