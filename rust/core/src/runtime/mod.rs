//! Threads, cancellation, progress, vector instructions and large buffers.

mod buffer;
mod job;
mod lines;
pub mod memory;
pub mod parallel;
mod pool;
pub mod simd;

pub use buffer::Buffer;
pub use job::Job;
pub use lines::{Line, Lines};
pub use pool::{Pool, default_threads};
