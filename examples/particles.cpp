// Particles under gravity: an array of structs, updated in place, step after step.
#include <cmath>
#include <cstdio>
#include <hetero/job.hpp>
#include <vector>

struct Particle {
  float x, y, vx, vy;
};

const char* const source = R"(
typedef struct { float x, y, vx, vy; } Particle;

kernel void advance(global Particle* particles, float gravity, float dt) {
  global Particle* p = particles + get_global_id(0);
  p->x += p->vx * dt;
  p->y += (p->vy - gravity * dt / 2) * dt;
  p->vy -= gravity * dt;
})";

void advance(hetero::Part part, Particle* particles, float gravity, float dt) {
  for (Particle* p = particles; p < particles + part.size; ++p) {
    p->x += p->vx * dt;
    p->y += (p->vy - gravity * dt / 2) * dt;
    p->vy -= gravity * dt;
  }
}

int main() try {
  const int n = 200'000;
  const float gravity = 9.81F;
  std::vector<Particle> particles(n);
  for (int i = 0; i < n; ++i) particles[i] = {0, 0, float(i % 10), float(i % 7)};

  hetero::Context context;
  for (int step = 0; step < 20; ++step) {
    context.run({.size = n, .source = source, .kernel = "advance"}, advance, hetero::in_out(particles),
                gravity, 0.05F);
  }

  // One second has passed.
  int wrong = 0;
  for (int i = 0; i < n; ++i) {
    wrong +=
        !(std::hypot(particles[i].x - float(i % 10), particles[i].y - (float(i % 7) - gravity / 2)) < 1e-3F);
  }
  std::printf("particles: %d wrong\n", wrong);
  return wrong != 0;
} catch (const hetero::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
