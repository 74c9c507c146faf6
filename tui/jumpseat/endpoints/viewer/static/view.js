// Joins the page's parts.

import "./bar.js";
import "./keyboard.js";
import "./mouse.js";
import "./takeover.js";
import "./touch.js";
import { connect } from "./link.js";

connect();
