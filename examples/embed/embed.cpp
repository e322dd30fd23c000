// Embeds "hello world" with all-MiniLM-L6-v2, and prints where it ran.
#include <cstdint>
#include <iostream>
#include <vector>

#include <whereon/whereon.hpp>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: embed MODEL\n";
    return 2;
  }
  try {
    const auto session = whereon::Session::open(argv[1], {.policy = "text_embed"});

    using Ids = std::vector<std::int64_t>;
    const auto outputs = session.run({{"input_ids", {Ids{101, 7592, 2088, 102}, {1, 4}}},
                                      {"attention_mask", {Ids{1, 1, 1, 1}, {1, 4}}},
                                      {"token_type_ids", {Ids{0, 0, 0, 0}, {1, 4}}}});

    std::cerr << "first value: " << outputs["last_hidden_state"].values<float>()[0] << '\n';
    std::cout << session.report(outputs).to_json() << '\n';
    return 0;
  } catch (const whereon::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return static_cast<int>(error.code());
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
