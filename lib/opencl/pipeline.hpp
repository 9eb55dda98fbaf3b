// Keeps one device busy for one call. Each step passes these stations in order, and all work at once:
//
//     stage -> upload -> launch -> download -> merge
//     (CPU)    (link)    (device)  (link)      (CPU)
//
// It polls and never blocks, since a blocking wait spins a core on NVIDIA and cannot be given up anywhere.
#pragma once

#include <deque>

#include "opencl/pass.hpp"

namespace hetero::detail {

class Pipeline {
 public:
  Pipeline(Connection& connection, PassBuilder& builder, Assignment& assignment);

  // Until the call has no more use for the device. Throws if the driver fails.
  void run();

  // Whether steps were left unfinished. If so, drain the queues and await the tasks before destroying this.
  [[nodiscard]] bool interrupted() const { return !passes_.empty() || in_tile_; }

 private:
  // Commands enqueued together.
  struct Commands {
    std::vector<cl::Event> events;
    double enqueued_at = 0;
  };

  struct Active {
    Pass pass;
    Index uploads_in_flight = 0;
    Commands kernels{};
    std::vector<std::unique_ptr<Mapping>> mappings{};  // of the pieces' slices, if read in place
    std::vector<cl::Event> mapped{};
    std::size_t errands_needed = 0;
    Cost cost{};
  };

  struct Outbound {
    Active* owner;
    const Upload* upload;
    Range bytes;
    std::byte* slot = nullptr;
    std::shared_ptr<HostTask> staging{};
    Commands writes{};
  };

  struct Inbound {
    Active* owner;
    const Piece* piece;
    std::byte* slot = nullptr;
    std::vector<const std::byte*> slices{};
    Commands reads{};
    std::shared_ptr<HostTask> merging{};
  };

  // Each does one thing if it can, and says whether it did.
  bool feed();
  bool stage();
  bool upload();
  bool finish_upload();
  bool launch();
  bool finish_launch();
  bool download();
  bool run_errand();
  bool merge();
  bool finish_merge();
  bool retire();

  // The seconds that the commands took, once they have all completed.
  std::optional<double> completed(const Commands& commands, Activity activity, const Box& box);
  [[nodiscard]] bool waits_for_driver() const;

  Connection& connection_;
  PassBuilder& builder_;
  Assignment& assignment_;
  const Index slot_bytes_;
  bool in_tile_ = false;
  Cost tile_cost_;

  // How many of the steps, from the front, have passed each station.
  std::deque<Active> passes_;
  std::size_t staged_ = 0;
  std::size_t launched_ = 0;
  std::size_t computed_ = 0;
  std::size_t downloaded_ = 0;
  std::size_t next_upload_ = 0;  // within the step being staged
  Index next_byte_ = 0;
  std::size_t next_piece_ = 0;  // within the step being downloaded

  std::deque<Outbound> outbound_;
  std::size_t written_ = 0;
  std::deque<Inbound> inbound_;
  std::size_t merging_ = 0;
  std::vector<std::shared_ptr<HostTask>> errands_;
  std::size_t errands_posted_ = 0;
};

}  // namespace hetero::detail
