import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page, test } from "@playwright/test";

const LOOKS = {
  light: { colorScheme: "light", width: 1360, height: 860 },
  phone: { colorScheme: "light", width: 390, height: 800 },
  dark: { colorScheme: "dark", width: 1360, height: 860 },
} as const;

/** The dark theme changes nothing but colours, so the other rules would say the same twice. */
const COLOUR_RULES = ["color-contrast", "link-in-text-block"];

/** Has axe-core check the page in each look, or for the gallery saves a picture of each. */
export async function shoot(page: Page, name: string): Promise<void> {
  for (const [look, { colorScheme, ...size }] of Object.entries(LOOKS)) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    if (test.info().project.name === "screenshots") {
      await page.screenshot({ path: `test-results/gallery/${name}-${look}.png`, fullPage: true });
    } else if (look === "phone") {
      const width = await page.evaluate(() => document.documentElement.scrollWidth);
      expect.soft(width, `the width of ${name} on a phone`).toBe(size.width);
    } else {
      const axe = new AxeBuilder({ page }).setLegacyMode();
      const { violations } = await (look === "dark" ? axe.withRules(COLOUR_RULES) : axe).analyze();
      const serious = violations.filter(({ impact }) =>
        ["serious", "critical"].includes(impact ?? ""),
      );
      const found = serious.map(
        ({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`,
      );
      expect.soft(found, `${name}, ${look}`).toEqual([]);
    }
  }
}
