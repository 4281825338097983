//! Builds the dashboard's WASM and styles, so that a plain `cargo build` gives the whole product.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const TARGET: &str = "wasm32-unknown-unknown";
const ASSETS: [&str; 3] = ["baton.css", "baton.js", "baton_bg.wasm"];

fn main() -> Result<()> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let is_release = env::var("PROFILE")? == "release";
    for source in [
        "app",
        "frontend",
        "crates/model",
        "style",
        "templates/packets",
        "Cargo.toml",
        "Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed=../{source}");
    }

    // Agents run a command for each message. Half of each start would go on relocating the
    // dashboard's tables, which a command never uses, and on loading libgcc.
    if env::var("TARGET")?.ends_with("linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!(
            "cargo::rustc-link-arg-bins=-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive"
        );
    }

    // Clippy links nothing, and checks the front end by itself.
    if env::var_os("CLIPPY_ARGS").is_some() {
        ASSETS.iter().try_for_each(|name| fs::write(out.join(name), ""))?;
    } else {
        add_target()?;
        let module = compile_frontend(&root, &out, is_release)?;
        wasm_bindgen_cli_support::Bindgen::new()
            .input_path(module)
            .out_name("baton")
            .web(true)?
            .remove_name_section(true)
            .generate(&out)?;
        fs::write(out.join("baton.css"), stylesheet(&root.join("style"))?)?;
    }

    let mut fingerprint = DefaultHasher::new();
    for name in ASSETS {
        let bytes = fs::read(out.join(name))?;
        bytes.hash(&mut fingerprint);
        let quality = if is_release { 11 } else { 0 };
        let settings = brotli::enc::BrotliEncoderParams { quality, ..Default::default() };
        let mut compressed = Vec::new();
        brotli::BrotliCompress(&mut bytes.as_slice(), &mut compressed, &settings)?;
        fs::write(out.join(format!("{name}.br")), compressed)?;
    }
    println!("cargo::rustc-env=ASSET_VERSION={:x}", fingerprint.finish());
    Ok(())
}

fn add_target() -> Result<()> {
    let libraries = Command::new(env::var("RUSTC")?)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()?;
    if Path::new(String::from_utf8(libraries.stdout)?.trim()).is_dir() {
        return Ok(());
    }
    println!("cargo::warning=Ran `rustup target add {TARGET}`, which the dashboard needs.");
    let added = Command::new("rustup").args(["target", "add", TARGET]).status();
    ensure!(
        added.is_ok_and(|status| status.success()),
        "install Rust's {TARGET} target, then build again"
    );
    Ok(())
}

fn compile_frontend(root: &Path, out: &Path, is_release: bool) -> Result<PathBuf> {
    // OUT_DIR is target/PROFILE/build/PACKAGE/out. The outer build holds the lock on its own
    // folder, and OUT_DIR changes with the flags, so this goes beside the profiles.
    let folder = out.ancestors().nth(4).context("OUT_DIR has an unknown layout")?.join("frontend");
    let profile = if is_release { "wasm-release" } else { "wasm-dev" };
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .current_dir(root)
        .args(["build", "--locked", "--package", "baton-frontend"])
        .args(["--target", TARGET, "--profile", profile])
        .env("CARGO_TARGET_DIR", &folder)
        .env("CARGO_BUILD_BUILD_DIR", &folder);
    // These were meant for the native build.
    for name in ["RUSTC_WORKSPACE_WRAPPER", "RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"] {
        cargo.env_remove(name);
    }
    ensure!(cargo.status()?.success(), "the dashboard did not compile");
    Ok(folder.join(TARGET).join(profile).join("baton_frontend.wasm"))
}

/// Every file in `folder`. Each names its cascade layer, so their order does not matter.
fn stylesheet(folder: &Path) -> Result<String> {
    let mut files =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "css"));
    files.sort();
    let sheets = files.iter().map(fs::read_to_string).collect::<Result<String, _>>()?;
    Ok(format!("@layer tokens, base, components, screens;\n{sheets}"))
}
