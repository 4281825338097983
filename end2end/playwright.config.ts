import { execFileSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

const chromium = execFileSync("sh", ["-c", 'command -v "$0"', process.env.CHROMIUM ?? "chromium"]);

export default defineConfig({
  timeout: 120_000,
  expect: { timeout: 30_000 },
  workers: 3,
  fullyParallel: true,
  forbidOnly: true,
  reporter: "list",
  use: {
    viewport: { width: 1360, height: 860 },
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
    launchOptions: { executablePath: chromium.toString().trim(), args: ["--disable-quic"] },
  },
  projects: [
    { name: "tests", testDir: "tests" },
    {
      name: "screenshots",
      testMatch: [
        "screenshots/*.spec.ts",
        "screens.spec.ts",
        "organisation.spec.ts",
        "peers.spec.ts",
      ],
    },
  ],
});
