// Keeps one device busy for one step. Each pass goes through these stations in order, and all work at once:
//
//     stage -> upload -> launch -> download -> merge
//     (CPU)    (link)    (device)  (link)      (CPU)
//
// On a device that shares the host's memory, nothing is uploaded or downloaded. Its buffers are mapped
// instead:
//
//     map -> stage -> unmap -> launch -> map -> merge -> unmap
//
// Kernels and downloads are enqueued ahead, to wait for their events on the device. The host polls and never
// blocks, since a blocking wait spins a core on NVIDIA and cannot be given up anywhere.
#pragma once

#include <deque>

#include "opencl/pass.hpp"

namespace hetero::detail {

class Pipeline {
 public:
  Pipeline(Connection& connection, std::unique_ptr<PassBuilder> builder, Assignment& assignment);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  // Waits for its host tasks, which use its slots.
  ~Pipeline();

  struct Round {
    bool moved = false;
    bool launched = false;
    bool completed = false;  // the driver finished something
  };

  // Visits each station once. Throws if the driver fails.
  Round advance();
  [[nodiscard]] bool waits_for_driver() const;

  // It has nothing in flight, and got no tile when it last asked.
  [[nodiscard]] bool has_run_dry() const { return refused_ && passes_.empty(); }

  // Whether passes are unfinished. If so, drain the queues before destroying this.
  [[nodiscard]] bool interrupted() const { return !passes_.empty(); }
  // Before that, if other steps are to use its buffers. Throws if the driver fails.
  void unmap_all();

 private:
  // Commands enqueued together.
  struct Commands {
    std::vector<cl::Event> events;
    double enqueued_at = 0;
    bool is_run = false;  // and so is timed by the host
  };

  struct Active {
    Pass pass;
    Index uploads_unsent = 0;
    Index uploads_unfinished = 0;
    bool computed = false;
    Commands kernels{};
    std::vector<std::unique_ptr<Mapping>> mappings{};  // of the pieces' slices, if read in place
    std::size_t mappings_read = 0;
    std::vector<cl::Event> mapped{};
    std::vector<cl::Event> unmapped{};  // of the pieces that have been merged
    std::size_t checks_needed = 0;
    Cost cost{};
  };

  struct Outbound {
    Active* owner;
    const Upload* upload;
    Range bytes;
    Slot slot{};
    std::unique_ptr<Mapping> mapping{};  // in place of a slot
    cl::Event mapped{};
    std::shared_ptr<HostTask> staging{};
    Commands writes{};
  };

  struct Inbound {
    Active* owner;
    const Piece* piece;
    Slot slot{};
    std::vector<std::unique_ptr<Mapping>> mappings{};  // in place of a slot
    std::vector<const std::byte*> slices{};
    Commands reads{};
    std::shared_ptr<HostTask> merging{};
  };

  // Each does one thing if it can, and says whether it did.
  bool feed();
  bool stage();
  bool stage_mapped();
  bool upload();
  bool finish_upload();
  bool launch();
  bool finish_launch();
  bool download();
  bool run_check();
  bool merge();
  bool finish_merge();
  bool retire();

  // The seconds that the commands took, once they have all completed.
  std::optional<double> completed(const Commands& commands, Activity activity, const Box& box);
  void post(const std::shared_ptr<HostTask>& task);
  void post_staging(Outbound& out, std::byte* to);
  void await_tasks() const;

  Connection& connection_;
  const std::unique_ptr<PassBuilder> builder_;
  Assignment& assignment_;
  const Index slot_bytes_;
  bool in_tile_ = false;
  bool refused_ = false;
  bool was_moving_data_ = false;
  bool mapping_ = false;
  bool reading_ = false;
  bool unmapping_ = false;
  double last_run_ended_ = 0;
  Cost tile_cost_;
  Round round_;
  std::vector<std::shared_ptr<HostTask>> posted_;

  // How many of the passes, from the front, have passed each station.
  std::deque<Active> passes_;
  std::size_t staged_ = 0;
  std::size_t launched_ = 0;
  std::size_t computed_ = 0;
  std::size_t downloaded_ = 0;
  std::size_t next_upload_ = 0;  // within the pass being staged
  Index next_byte_ = 0;
  std::size_t next_piece_ = 0;  // within the pass being downloaded

  std::deque<Outbound> outbound_;
  std::size_t written_ = 0;
  std::deque<Inbound> inbound_;
  std::size_t merging_ = 0;
  std::vector<std::shared_ptr<HostTask>> checks_;
  std::size_t checks_posted_ = 0;
};

}  // namespace hetero::detail
