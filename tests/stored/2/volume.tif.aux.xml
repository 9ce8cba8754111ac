<PAMDataset>
  <Metadata>
    <MDI key="FADE">25–100% opaque at silhouette 0–0.5</MDI>
  </Metadata>
  <PAMRasterBand band="1">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">1</MDI>
      <MDI key="STATISTICS_MAXIMUM">2</MDI>
      <MDI key="STATISTICS_MEAN">1.3333333333333</MDI>
      <MDI key="STATISTICS_STDDEV">0.47140452079103</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
    <CategoryNames>
      <Category />
      <Category>1 · low density · 67%</Category>
      <Category>2 · Gabbro · 33%</Category>
    </CategoryNames>
    <GDALRasterAttributeTable tableType="thematic">
      <FieldDefn index="0">
        <Name>Value</Name>
        <Type>0</Type>
        <Usage>5</Usage>
      </FieldDefn>
      <FieldDefn index="1">
        <Name>Class</Name>
        <Type>2</Type>
        <Usage>2</Usage>
      </FieldDefn>
      <FieldDefn index="2">
        <Name>Cells</Name>
        <Type>1</Type>
        <Usage>1</Usage>
      </FieldDefn>
      <FieldDefn index="3">
        <Name>Volume km3</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="4">
        <Name>Red</Name>
        <Type>0</Type>
        <Usage>6</Usage>
      </FieldDefn>
      <FieldDefn index="5">
        <Name>Green</Name>
        <Type>0</Type>
        <Usage>7</Usage>
      </FieldDefn>
      <FieldDefn index="6">
        <Name>Blue</Name>
        <Type>0</Type>
        <Usage>8</Usage>
      </FieldDefn>
      <FieldDefn index="7">
        <Name>Percent</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="8">
        <Name>Silhouette</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="9">
        <Name>Min depth</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="10">
        <Name>Max depth</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="11">
        <Name>Min elevation</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="12">
        <Name>Max elevation</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="13">
        <Name>Median density</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="14">
        <Name>Q1 density</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="15">
        <Name>Q3 density</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="16">
        <Name>Level density</Name>
        <Type>2</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="17">
        <Name>Description</Name>
        <Type>2</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <Row index="0">
        <F>1</F>
        <F>1 · low density · 67%</F>
        <F>80</F>
        <F>0.005</F>
        <F>223</F>
        <F>145</F>
        <F>0</F>
        <F>66.66667</F>
        <F>0.9241443</F>
        <F>0</F>
        <F>100</F>
        <F>0</F>
        <F>100</F>
        <F>2.604</F>
        <F>2.587</F>
        <F>2.61425</F>
        <F>low</F>
        <F />
      </Row>
      <Row index="1">
        <F>2</F>
        <F>2 · Gabbro · 33%</F>
        <F>40</F>
        <F>0.0025</F>
        <F>39</F>
        <F>117</F>
        <F>193</F>
        <F>33.33333</F>
        <F>0.926309</F>
        <F>0</F>
        <F>100</F>
        <F>0</F>
        <F>100</F>
        <F>2.9045</F>
        <F>2.88775</F>
        <F>2.91825</F>
        <F>high</F>
        <F>high density</F>
      </Row>
    </GDALRasterAttributeTable>
  </PAMRasterBand>
  <PAMRasterBand band="2">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">1</MDI>
      <MDI key="STATISTICS_MAXIMUM">2</MDI>
      <MDI key="STATISTICS_MEAN">1.3333333333333</MDI>
      <MDI key="STATISTICS_STDDEV">0.47140452079103</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="3">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">1</MDI>
      <MDI key="STATISTICS_MAXIMUM">2</MDI>
      <MDI key="STATISTICS_MEAN">1.3333333333333</MDI>
      <MDI key="STATISTICS_STDDEV">0.47140452079103</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="4">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">1</MDI>
      <MDI key="STATISTICS_MAXIMUM">2</MDI>
      <MDI key="STATISTICS_MEAN">1.3333333333333</MDI>
      <MDI key="STATISTICS_STDDEV">0.47140452079103</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="5">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">10</MDI>
      <MDI key="STATISTICS_MAXIMUM">20</MDI>
      <MDI key="STATISTICS_MEAN">13.333333333333</MDI>
      <MDI key="STATISTICS_STDDEV">4.7140452079103</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="6">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">10</MDI>
      <MDI key="STATISTICS_MAXIMUM">20</MDI>
      <MDI key="STATISTICS_MEAN">13.333333333333</MDI>
      <MDI key="STATISTICS_STDDEV">4.7140452079103</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="7">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">10</MDI>
      <MDI key="STATISTICS_MAXIMUM">20</MDI>
      <MDI key="STATISTICS_MEAN">13.333333333333</MDI>
      <MDI key="STATISTICS_STDDEV">4.7140452079103</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="8">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">10</MDI>
      <MDI key="STATISTICS_MAXIMUM">20</MDI>
      <MDI key="STATISTICS_MEAN">13.333333333333</MDI>
      <MDI key="STATISTICS_STDDEV">4.7140452079103</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="9">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">10</MDI>
      <MDI key="STATISTICS_MAXIMUM">20</MDI>
      <MDI key="STATISTICS_MEAN">13.333333333333</MDI>
      <MDI key="STATISTICS_STDDEV">4.7140452079103</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
</PAMDataset>
