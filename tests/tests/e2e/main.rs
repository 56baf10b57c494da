//! The product as its users meet it: real binaries, real SQLite. One file for each area.

mod browser;
mod context;
mod daemon;
mod dashboard;
mod dashboard_forms;
mod doctor;
#[cfg(target_os = "linux")]
mod faults;
mod gate;
mod hooks;
mod integrate;
mod log;
mod mcp;
mod memory;
mod notifications;
mod recovery;
mod review;
mod saved_state;
mod search;
#[cfg(target_os = "linux")]
mod service;
mod sessions;
mod skill;
mod tasks;
mod team;
mod tools;
mod workspaces;
