<qgis version="3.40.0" styleCategories="Symbology|Elevation">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" opacity="1" band="9" alphaBand="-1" classificationMin="19.5" classificationMax="29.5">
      <rastershader>
        <colorrampshader colorRampType="DISCRETE" clip="0" minimumValue="19.5" maximumValue="29.5">
          <item value="19.5" color="#df9100" alpha="255" label="1 · low density · 67%" />
          <item value="29.5" color="#2775c1" alpha="255" label="2 · Gabbro · 33%" />
          <rampLegendSettings useContinuousLegend="0" />
        </colorrampshader>
      </rastershader>
      <rasterTransparency>
        <singleValuePixelList />
      </rasterTransparency>
    </rasterrenderer>
  </pipe>
  <elevation enabled="1" mode="FixedRangePerBand" zscale="1" zoffset="0">
    <ranges>
      <range includeUpper="1" includeLower="0" band="5" lower="75.0" upper="100.0" />
      <range includeUpper="1" includeLower="0" band="6" lower="50.0" upper="75.0" />
      <range includeUpper="1" includeLower="0" band="7" lower="25.0" upper="50.0" />
      <range includeUpper="1" includeLower="1" band="8" lower="0.0" upper="25.0" />
    </ranges>
  </elevation>
</qgis>
