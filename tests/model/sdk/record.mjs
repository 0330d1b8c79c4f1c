// Prints vercel.json: the reply of record.py, as the AI SDK gives it. First run `npm install ai zod`.
import { generateText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";

const call = (toolName, input) => ({ type: "tool-call", toolCallId: "a1b2" + toolName, toolName, input: JSON.stringify(input) });
const content = [{ type: "reasoning", text: "SECRET prose" }, { type: "text", text: "SECRET prose" },
  call("set_alarm", { time: "7:00" }), call("play", { songs: ["b", "a"] })];
const usage = { inputTokens: {}, outputTokens: {} };
const model = new MockLanguageModelV3({ doGenerate: { content, usage, finishReason: { unified: "tool-calls" }, warnings: [] } });
const any = tool({ inputSchema: z.looseObject({}), execute: () => "SECRET prose" });
const result = await generateText({ model, prompt: "wake me", tools: { set_alarm: any, play: any } });
console.log(JSON.stringify({ "vercel result": result, "vercel calls": result.toolCalls, "vercel content": result.content,
  "vercel messages": result.response.messages }));
