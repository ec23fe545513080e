#pragma once

#include "core/src/engine/fused_engine.hpp"

namespace matchstick::detail {

/// Counts the nodes of the encoding of coordinates that a graph starts with, if it starts with one.
std::size_t encoding_nodes(const Graph& graph);

/// The working memory that the encoding adds to the fused engine's.
double encoding_bytes(const Graph& graph, Index batch_size);

/// Makes a fused GPU engine for one such network. The plan is for the nodes after the encoding,
/// which runs in kernels of its own: a grid needs all of a multiprocessor's shared memory.
std::unique_ptr<Engine> make_encoding_engine(const EngineSetup& setup, const fused::Plan& plan);

}  // namespace matchstick::detail
