// The pages beside the editor's, and the ways to look at a result beside the grid.
import { chartTab } from "./chart.js";
import { planTab } from "./plan.js";
import { runningPage } from "./running.js";
import { tablePage } from "./table.js";

/**
 * A page is {name, label, render(parts, signal)}, at href(name, ...parts). One with a label is in the top bar.
 * render returns an element or a promise of one, and signal aborts when the page is left.
 * The tree links tables to the page "table", with the parts catalog, database and name.
 */
export const pages = [runningPage, tablePage];

/**
 * A tab is {label, render(result, {state, signal})}, for a result of api.js's query that has columns.
 * render returns an element or a promise of one. It is called when the tab is opened.
 * A tab opens by itself if it has suits(result), and that is true.
 */
export const resultTabs = [chartTab, planTab];
